"""The bundled configs and sweeps."""
