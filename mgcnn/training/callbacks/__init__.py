"""What a fit adds to a plain `Trainer`."""
