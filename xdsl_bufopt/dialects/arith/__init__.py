from xdsl.dialects import arith

DIALECT = arith.Arith
