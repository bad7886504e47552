"""Runs programs on a checking heap. It shares no code with the analyses or the passes."""
