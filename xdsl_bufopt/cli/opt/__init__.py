"""
`bufopt-opt`, the command that takes mlir-opt's command line.

What it accepts it honours, and the rest it refuses by name. Read `main.py` first. `flags.py` and
`pipeline.py` read the command line, `catalogue.py` finds the passes, and `nesting.py` keeps a pass
inside its anchor. `source.py` reads the input and remembers where each op stood, so that
`diagnostics.py` can point at it. `expectations.py` is `--verify-diagnostics`.
`compiler.py` takes one part from text to text, and `process.py` is the entry point.
"""
