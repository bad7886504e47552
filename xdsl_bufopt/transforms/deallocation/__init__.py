"""The rewrites that free buffers."""
