from xdsl.dialects import vector

DIALECT = vector.Vector
