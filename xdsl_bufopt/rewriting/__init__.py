"""Edits to the IR that several passes share."""
