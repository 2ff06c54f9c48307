"""Scripts that produce the figures in the docs. Run them as `python -m benchmarks.NAME`."""
