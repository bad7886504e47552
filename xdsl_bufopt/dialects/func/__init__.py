from xdsl.dialects import func

DIALECT = func.Func
