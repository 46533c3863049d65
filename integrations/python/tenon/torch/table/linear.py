"""Matrix products, attention, convolutions and pools."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tenon import OpKind
from tenon.torch.table.pointwise import arithmetic
from tenon.torch.values import Size, Value, cast, expand, known, op, require, reshape

aten = torch.ops.aten
type Ints = Sequence[int]


def matmul(_: Tensor, a: Value, b: Value) -> Value:
    return op(OpKind.MatMul, a, b)


def addmm(out: Tensor, bias: Value, a: Value, b: Value, beta: float, alpha: float) -> Value:
    require(isinstance(beta, int | float) and isinstance(alpha, int | float))
    if beta == 1 and alpha == 1:
        return op(OpKind.MatMul, a, b, bias)
    product = arithmetic(OpKind.Multiply, out, op(OpKind.MatMul, a, b), alpha)
    return product if beta == 0 else arithmetic(OpKind.Add, out, product, bias, beta)


def repeat_heads(x: Value, heads: Size) -> Value:
    batch, own, length, width = x.shape
    if known(own == heads):
        return x
    apart = reshape(x, [batch, own, 1, length, width])
    repeated = expand(apart, [batch, own, heads // own, length, width])
    return reshape(repeated, [batch, heads, length, width])


def attention(
    _: Sequence[Tensor],
    queries: Value,
    keys: Value,
    values: Value,
    dropout: float,
    causal: bool,
    mask: Value | None,
    scale: float | None,
) -> list[Value | None]:
    heads, width = queries.shape[1], queries.shape[-1]
    require(dropout == 0 and (scale is not None or isinstance(width, int)))
    scale = 1 / math.sqrt(width) if scale is None else scale
    f32 = torch.float32
    scores = op(OpKind.MatMul, queries, repeat_heads(keys, heads), dtype=f32, transpose_b=True)
    scores = op(OpKind.Multiply, scores, cast(scale, f32))
    if mask is not None:
        require(mask.dtype.is_floating_point)
        scores = op(OpKind.Add, scores, mask)
    if causal:
        row, column = (op(OpKind.GenIndex, scores, dtype=torch.int32, axis=i) for i in (-2, -1))
        seen = op(OpKind.GreaterEqual, row, column, dtype=torch.bool)
        scores = op(OpKind.Select, seen, scores, cast(-math.inf, f32), dtype=f32)
    weights = op(OpKind.SoftMax, scores, dtype=values.dtype, axis=-1, mode="inf_as_zero")
    return [op(OpKind.MatMul, weights, repeat_heads(values, heads)), None]


def per_axis(axes: int, numbers: Ints) -> list[int]:
    """PyTorch lets one number stand for all axes."""
    return list(numbers) * (axes if len(numbers) == 1 else 1)


def window(axes: int, strides: Ints, padding: Ints, **more: Ints) -> dict[str, Any]:
    lists = {"strides": strides, "pads_begin": padding, "pads_end": padding, **more}
    return {"data_format": "NCX"} | {name: per_axis(axes, each) for name, each in lists.items()}


def convolution(
    _: Tensor,
    x: Value,
    weights: Value,
    bias: Value | None,
    strides: Ints,
    padding: Ints,
    dilations: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Value:
    require(known(x.shape[1] > 0))
    inputs = [x, weights, bias] if bias else [x, weights]
    how = window(x.rank - 2, strides, padding, dilations=dilations)
    how["groups"] = groups
    if not transposed:
        return op(OpKind.Convolution, *inputs, weights_format="OIX", **how)
    extra = per_axis(x.rank - 2, output_padding)
    return op(OpKind.ConvTranspose, *inputs, weights_format="IOX", output_padding=extra, **how)


def convolution_gradients(
    _: Sequence[Tensor | None], gradient: Value, x: Value, weights: Value, *settings: Any
) -> list[Value]:
    _bias_shape, strides, padding, dilations, transposed, extra, groups, _wanted = settings
    require(known(x.shape[1] > 0))
    how = window(x.rank - 2, strides, padding, dilations=dilations)
    how["groups"] = groups
    how["weights_format"] = "IOX" if transposed else "OIX"
    if transposed:
        require(not any(extra))
        of_x = op(OpKind.ConvTransposeBackwardData, gradient, weights, **how)
    else:
        of_x = op(OpKind.ConvolutionBackwardData, gradient, weights, dst_shape=list(x.shape), **how)
    kind = OpKind.ConvTransposeBackwardWeights if transposed else OpKind.ConvolutionBackwardWeights
    of_weights = op(kind, x, gradient, weights_shape=list(weights.shape), **how)
    return [of_x, of_weights, op(OpKind.ReduceSum, gradient, axes=[0, *range(2, x.rank)])]


def pool_window(x: Value, kernel: Ints, strides: Ints, padding: Ints, ceil: bool) -> dict[str, Any]:
    # When rounding up, PyTorch alone drops a last window that starts in the padding.
    require(x.rank == 4 and not ceil)
    return window(2, strides or kernel, padding, kernel=kernel)


def max_pool(
    _: Sequence[Tensor],
    x: Value,
    kernel: Ints,
    strides: Ints,
    padding: Ints,
    dilations: Ints,
    ceil: bool,
) -> list[Value | None]:
    how = pool_window(x, kernel, strides, padding, ceil)
    return [op(OpKind.MaxPool, x, dilations=per_axis(2, dilations), **how), None]


def average_pool(
    _: Tensor,
    x: Value,
    kernel: Ints,
    strides: Ints,
    padding: Ints,
    ceil: bool,
    count_padding: bool,
    divisor: int | None,
) -> Value:
    require(divisor is None)
    how = pool_window(x, kernel, strides, padding, ceil)
    return op(OpKind.AvgPool, x, exclude_pad=not count_padding, **how)


ROWS: dict[object, Callable[..., Value | Sequence[Value | None]]] = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: attention,
    aten.addmm.default: addmm,
    aten.avg_pool2d.default: average_pool,
    aten.bmm.default: matmul,
    aten.convolution.default: convolution,
    aten.convolution_backward.default: convolution_gradients,
    aten.max_pool2d_with_indices.default: max_pool,
    aten.mm.default: matmul,
}
