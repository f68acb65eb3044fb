"""What a photo needs to become a shot: its framing, its corrections, its depth and its partners."""
