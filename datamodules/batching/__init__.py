"""From tokens to batches, on each rank."""
