"""The rewrite from tensors to buffers, once every choice is made."""
