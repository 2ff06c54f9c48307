"""Word vectors from files and from Hugging Face models."""

# `DirectSim`'s kernel has a fixed width, so the vectors' scale matters. With all of this length, it
# depends on their angle alone, and tells related words from unrelated ones.
LENGTH = 3.0
