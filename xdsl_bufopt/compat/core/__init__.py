"""Patches to xDSL's lexer, parser, printer and builtin attributes, which belong to no dialect."""
