from xdsl.dialects import bufferization

DIALECT = bufferization.Bufferization
