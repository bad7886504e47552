from xdsl.dialects import tensor

DIALECT = tensor.Tensor
