"""The CPU's fast paths, in Numba. Each is tested against its definition in `mgcnn.nn`."""
