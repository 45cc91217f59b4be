"""How likely a series is under a given drift and diffusion."""
