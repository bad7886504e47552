from xdsl.dialects import math

DIALECT = math.Math
