from xdsl.dialects import cf

DIALECT = cf.Cf
