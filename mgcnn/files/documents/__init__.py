"""Plain text as documents and sentences."""
