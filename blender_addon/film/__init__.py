"""The film: its storyboard, its narration, its strips and its delivery."""
