"""From pictures to a level, metric scene of cameras and points."""
