from xdsl.dialects import linalg

from xdsl_bufopt.dialects.linalg import effects

effects.attach()

DIALECT = linalg.Linalg
