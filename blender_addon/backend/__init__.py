"""Installing the backend, starting it and talking to it."""
