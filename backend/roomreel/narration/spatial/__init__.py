"""HouseTour's vision-language model with a token for each frame's place in the walk, and its training."""
