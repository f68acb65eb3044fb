"""KFC-W: a latent diffusion transformer that makes the frames between unposed photos."""
