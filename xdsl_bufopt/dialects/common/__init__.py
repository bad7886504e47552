"""What the files of several dialects share."""
