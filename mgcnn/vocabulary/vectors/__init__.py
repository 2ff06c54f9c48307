"""Word vectors from files and from Hugging Face models."""
