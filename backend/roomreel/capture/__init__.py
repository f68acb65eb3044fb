"""Reading photos and video into upright sRGB pictures."""
