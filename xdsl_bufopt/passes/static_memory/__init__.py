"""Arenas and addresses."""
