"""`with mgcnn.nn.fast.disabled():` runs the plain definitions, without any kernel."""

from mgcnn.acceleration import disabled, enabled

__all__ = ["disabled", "enabled"]
