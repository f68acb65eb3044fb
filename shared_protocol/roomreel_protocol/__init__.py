"""How a program talks to `roomreel serve`. It needs only pyzmq, msgpack and numpy, so that it runs inside Blender."""
