"""What each named structured op computes: its loops, how they index the operands, its body."""

from dataclasses import dataclass, replace
from functools import cache

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from xdsl_bufopt.compat.linalg import scalars
from xdsl_bufopt.compat.linalg.scalars import Formula


@dataclass(frozen=True, eq=False)
class Description:
    formula: Formula | None
    """`None` where the op's `kind` property names the function."""

    inputs: int | None
    """`None` where the op's `kind` property decides."""

    loops: str = ""
    """One letter a loop, outermost first. Empty for one parallel loop per output dimension."""

    indices: tuple[str, ...] = ()
    """
    For each operand, the loop that indexes each dimension. A capital is a loop over a window: the
    first operand's `h` then means `h * stride + H * dilation`.
    """

    properties: tuple[str, ...] = ()
    """An `indexing_maps` property overrides `indices`."""

    @property
    def windows(self) -> int:
        return sum(loop.isupper() for loop in self.loops)


@cache
def maps_of(
    description: Description, strides: tuple[int, ...] = (), dilations: tuple[int, ...] = ()
) -> tuple[AffineMap, ...]:
    """The maps that `indices` spells out. Strides and dilations are 1 unless given."""
    dims: dict[str, AffineExpr] = {
        loop: AffineDimExpr(position) for position, loop in enumerate(description.loops)
    }
    windows = [loop for loop in description.loops if loop.isupper()]
    ones = (1,) * len(windows)
    sliding = dims | {
        window.lower(): dims[window.lower()] * stride + dims[window] * dilation
        for window, stride, dilation in zip(
            windows, strides or ones, dilations or ones, strict=True
        )
    }
    return tuple(
        AffineMap(len(dims), 0, tuple((dims if operand else sliding)[loop] for loop in indices))
        for operand, indices in enumerate(description.indices)
    )


def _nest(
    loops: str, indices: str, *properties: str, formula: Formula = scalars.multiply_add
) -> Description:
    operands = tuple(indices.split(","))
    return Description(formula, len(operands) - 1, loops, operands, properties)


def _strided(loops: str, indices: str, formula: Formula = scalars.multiply_add) -> Description:
    return _nest(loops, indices, "strides", "dilations", formula=formula)


def _quantized(plain: Description) -> Description:
    """The form that also takes a zero point for each of the two inputs."""
    left, right, output = plain.indices
    return replace(
        plain,
        formula=scalars.quantized_multiply_add,
        inputs=4,
        indices=(left, right, "", "", output),
        properties=plain.properties if plain.windows else (),
    )


def _pooling(layout: str, kind: str) -> Description:
    window = "".join(loop.upper() for loop in layout if loop in "dhw")
    formula = scalars.pooling(_FUNCTIONS.get(kind, kind))
    return _strided(layout + window, f"{layout},{window},{layout}", formula)


_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_POINTWISE = (
    *scalars.UNARY,
    *("add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf", "select"),
)
_POOLING = {
    "nwc": ("sum", "max", "max_unsigned", "min", "min_unsigned"),
    "ncw": ("sum", "max"),
    "nhwc": ("sum", "max", "max_unsigned", "min", "min_unsigned"),
    "nchw": ("sum", "max"),
    "ndhwc": ("sum", "max", "min"),
}
_OWN_MAPS = ("indexing_maps", "cast")
_COMMUTED = scalars.multiply_add_commuted

_PLAIN = {
    "fill": Description(lambda body: body.inputs[0], 1),
    "copy": Description(lambda body: body.promoted(0), 1, properties=("cast",)),
    "fill_rng_2d": _nest("mn", ",,,mn", formula=scalars.uniform_random),
    "elementwise": Description(None, None, properties=("kind", "indexing_maps")),
    "contract": Description(scalars.multiply_add, 2, properties=_OWN_MAPS),
    "matmul": _nest("mnk", "mk,kn,mn", *_OWN_MAPS, formula=_COMMUTED),
    "batch_matmul": _nest("bmnk", "bmk,bkn,bmn", *_OWN_MAPS),
    "batch_reduce_matmul": _nest(
        "bmnk", "bmk,bkn,mn", *_OWN_MAPS, formula=scalars.signed_multiply_add
    ),
    "mmt4d": _nest("mnkxyz", "mkxz,nkyz,mnxy"),
    "batch_mmt4d": _nest("bmnkxyz", "bmkxz,bnkyz,bmnxy"),
    "matvec": _nest("mk", "mk,k,m"),
    "vecmat": _nest("nk", "k,kn,n"),
    "batch_matvec": _nest("bmk", "bmk,bk,bm"),
    "batch_vecmat": _nest("bnk", "bk,bkn,bn"),
    "dot": _nest("k", "k,k,"),
    "conv_1d": _nest("wW", "w,W,w"),
    "conv_2d": _nest("hwHW", "hw,HW,hw"),
    "conv_3d": _nest("dhwDHW", "dhw,DHW,dhw"),
    "conv_1d_nwc_wcf": _strided("nwfWc", "nwc,Wcf,nwf"),
    "conv_1d_ncw_fcw": _strided("nfwcW", "ncw,fcW,nfw"),
    "conv_2d_nhwc_hwcf": _strided("nhwfHWc", "nhwc,HWcf,nhwf", _COMMUTED),
    "conv_2d_nhwc_fhwc": _strided("nhwfHWc", "nhwc,fHWc,nhwf", _COMMUTED),
    "conv_2d_nchw_fchw": _strided("nfhwcHW", "nchw,fcHW,nfhw", _COMMUTED),
    "conv_2d_ngchw_fgchw": _strided("ngfhwcHW", "ngchw,fgcHW,ngfhw", _COMMUTED),
    "conv_2d_ngchw_gfchw": _strided("ngfhwcHW", "ngchw,gfcHW,ngfhw", _COMMUTED),
    "conv_2d_nhwgc_gfhwc": _strided("nhwgfHWc", "nhwgc,gfHWc,nhwgf", _COMMUTED),
    "conv_3d_ndhwc_dhwcf": _strided("ndhwfDHWc", "ndhwc,DHWcf,ndhwf"),
    "conv_3d_ncdhw_fcdhw": _strided("nfdhwcDHW", "ncdhw,fcDHW,nfdhw"),
    "depthwise_conv_1d_nwc_wc": _strided("nwcW", "nwc,Wc,nwc"),
    "depthwise_conv_1d_ncw_cw": _strided("nwcW", "ncw,cW,ncw"),
    "depthwise_conv_1d_nwc_wcm": _strided("nwcmW", "nwc,Wcm,nwcm"),
    "depthwise_conv_2d_nhwc_hwc": _strided("nhwcHW", "nhwc,HWc,nhwc"),
    "depthwise_conv_2d_nchw_chw": _strided("nhwcHW", "nchw,cHW,nchw"),
    "depthwise_conv_2d_nhwc_hwcm": _strided("nhwcmHW", "nhwc,HWcm,nhwcm"),
    "depthwise_conv_3d_ndhwc_dhwc": _strided("ndhwDHWc", "ndhwc,DHWc,ndhwc"),
    "depthwise_conv_3d_ncdhw_cdhw": _strided("ndhwDHWc", "ncdhw,cDHW,ncdhw"),
    "depthwise_conv_3d_ndhwc_dhwcm": _strided("ndhwmDHWc", "ndhwc,DHWcm,ndhwcm"),
    **{
        name: Description(scalars.pointwise(_FUNCTIONS.get(name, name)), scalars.arity(name))
        for name in _POINTWISE
    },
    **{
        f"pooling_{layout}_{kind}": _pooling(layout, kind)
        for layout, kinds in _POOLING.items()
        for kind in kinds
    },
}
_QUANTIZED = (
    "quantized_matmul",
    "quantized_batch_matmul",
    "conv_2d_nhwc_hwcf_q",
    "conv_2d_nhwc_fhwc_q",
    "conv_2d_nchw_fchw_q",
    "conv_2d_ngchw_gfchw_q",
    "conv_2d_nhwgc_gfhwc_q",
    "conv_3d_ndhwc_dhwcf_q",
    "depthwise_conv_2d_nhwc_hwc_q",
    "depthwise_conv_2d_nhwc_hwcm_q",
)

NAMED = {f"linalg.{name}": description for name, description in _PLAIN.items()} | {
    f"linalg.{name}": _quantized(_PLAIN[name.removeprefix("quantized_").removesuffix("_q")])
    for name in _QUANTIZED
}
