"""Plain text, for pretraining."""
