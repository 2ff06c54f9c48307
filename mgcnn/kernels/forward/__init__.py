"""The forward passes, for one text or one pair at a time, so that the work stays in the CPU's cache."""
