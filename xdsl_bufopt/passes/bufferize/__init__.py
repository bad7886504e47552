"""
Decides which tensor operands can be written in place.

Start from a program in which every write goes to a new buffer, which is plainly right. Then let
writes share buffers one at a time, keeping one rule for each class of tensors that may share a
buffer: no in-place write of the class happens while one of its tensors is still to be read.
"""
