"""What every stage shares: cameras, the project folder, images, progress and errors."""
