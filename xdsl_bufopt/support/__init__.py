"""Helpers that know nothing of IR."""
