"""What the scoring kernels are called with: packed weights, and memory to work in."""
