"""Metrics, calibration, baselines and reports, all from logits."""
