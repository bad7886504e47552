from xdsl.dialects import scf

DIALECT = scf.Scf
