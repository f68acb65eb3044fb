"""Camera paths: their files, the choice of views, and the motion between them."""
