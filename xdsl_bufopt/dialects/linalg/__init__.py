from xdsl.dialects import linalg

DIALECT = linalg.Linalg
