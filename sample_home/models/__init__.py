"""The home's surfaces and textures as plain arrays, ready to hand to a renderer."""
