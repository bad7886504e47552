"""Facts about tensors whose buffers the program can reach by other means than tensor ops."""
