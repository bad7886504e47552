"""Facts about buffers: aliases, escape, liveness, views and sizes."""
