from xdsl.dialects import affine

DIALECT = affine.Affine
