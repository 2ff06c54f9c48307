"""The clause-coherence task."""
