from xdsl.dialects import memref

DIALECT = memref.MemRef
