"""The built-in processes, one a file: those of arXiv:1010.0854, and others in common use."""
