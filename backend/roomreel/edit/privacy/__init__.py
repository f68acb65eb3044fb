"""What the user wants hidden, and where that is in each picture."""
