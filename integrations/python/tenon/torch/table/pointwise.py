"""Arithmetic, comparisons and activations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tenon import OpKind
from tenon.torch.values import Number, Value, cast, known, op, require

aten = torch.ops.aten
type Operand = Value | Number


def as_operand(x: Operand, dtype: torch.dtype) -> Value:
    """Floats keep their own type, as PyTorch too computes with them in f32."""
    if not dtype.is_floating_point:
        require(dtype == torch.int64)  # Tenon's narrower integers saturate, and PyTorch's wrap.
        return cast(x, dtype)
    if not isinstance(x, Value):
        return cast(x, torch.float32)
    return x if x.dtype.is_floating_point else cast(x, dtype)


def arithmetic(kind: OpKind, out: Tensor, a: Operand, b: Operand, alpha: Number = 1) -> Value:
    if kind == OpKind.Add and out.dtype == torch.int64 and isinstance(b, int) and b == 0:
        return op(OpKind.Reorder, cast(a, out.dtype))  # Masks add offsets that are mostly 0.
    if isinstance(alpha, torch.SymFloat) or not known(alpha == 1):
        b = arithmetic(OpKind.Multiply, out, b, alpha)
    return op(kind, as_operand(a, out.dtype), as_operand(b, out.dtype), dtype=out.dtype)


def subtract_from(out: Tensor, a: Value, b: Operand, alpha: Number) -> Value:
    return arithmetic(OpKind.Subtract, out, b, a, alpha)


def unary(kind: OpKind, out: Tensor, x: Value, **attributes: object) -> Value:
    require(out.dtype.is_floating_point)
    return op(kind, cast(x, out.dtype), dtype=out.dtype, **attributes)


def extreme(kind: OpKind, out: Tensor, a: Operand, b: Operand) -> Value:
    require(out.dtype.is_floating_point or out.dtype == torch.int64)
    return op(kind, cast(a, out.dtype), cast(b, out.dtype))


def clamp(out: Tensor, x: Value, low: Operand | None = None, high: Operand | None = None) -> Value:
    numbers = isinstance(low, int | float) and isinstance(high, int | float) and low <= high
    if numbers and out.dtype.is_floating_point:
        return unary(OpKind.Clamp, out, x, min=low, max=high)
    x = x if low is None else extreme(OpKind.Maximum, out, x, low)
    return x if high is None else extreme(OpKind.Minimum, out, x, high)


def power(out: Tensor, x: Value, exponent: Number) -> Value:
    require(isinstance(exponent, int | float))
    if root := {0.5: OpKind.Sqrt, -0.5: OpKind.Rsqrt}.get(float(exponent)):
        return unary(root, out, x)
    return unary(OpKind.Pow, out, x, beta=float(exponent))


def gelu_mode(approximate: str) -> str:
    return "gelu_tanh" if approximate == "tanh" else "gelu_erf"


def elu(out: Tensor, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    require(scale == 1 and input_scale == 1)
    return unary(OpKind.Elu, out, x, alpha=float(alpha))


def compare(kind: OpKind, _: Tensor, a: Value, b: Operand) -> Value:
    def example(x: Operand) -> Any:
        if isinstance(x, Value):
            return torch.empty((1,) * min(x.rank, 1), dtype=x.dtype, device="meta")
        return 1 if isinstance(x, torch.SymInt) else x

    require(isinstance(b, Value | int | float | torch.SymInt))
    dtype = torch.result_type(example(a), example(b))
    require(dtype.is_floating_point or dtype == torch.int64)
    return op(kind, cast(a, dtype), cast(b, dtype), dtype=torch.bool)


def logical(kind: OpKind, out: Tensor, *operands: Operand) -> Value:
    require(out.dtype == torch.bool)
    return op(kind, *(cast(x, torch.bool) for x in operands))


def where(out: Tensor, condition: Value, a: Operand, b: Operand) -> Value:
    require(condition.dtype == torch.bool)
    return op(OpKind.Select, condition, cast(a, out.dtype), cast(b, out.dtype), dtype=out.dtype)


def threshold_gradient(out: Tensor, gradient: Value, x: Value, threshold: Number) -> Value:
    return where(out, compare(OpKind.LessEqual, out, x, threshold), 0, gradient)


def gradient_of(kind: OpKind, out: Tensor, gradient: Value, x: Value, **attributes: str) -> Value:
    return op(kind, cast(x, out.dtype), cast(gradient, out.dtype), dtype=out.dtype, **attributes)


_UNARY = {
    aten.abs: OpKind.Abs,
    aten.cos: OpKind.Cos,
    aten.exp: OpKind.Exp,
    aten.hardswish: OpKind.HardSwish,
    aten.log: OpKind.Log,
    aten.mish: OpKind.Mish,
    aten.reciprocal: OpKind.Reciprocal,
    aten.relu: OpKind.ReLU,
    aten.rsqrt: OpKind.Rsqrt,
    aten.sigmoid: OpKind.Sigmoid,
    aten.sin: OpKind.Sin,
    aten.sqrt: OpKind.Sqrt,
    aten.tanh: OpKind.Tanh,
}

_BINARY: dict[Any, Callable[..., Value]] = {
    aten.add: partial(arithmetic, OpKind.Add),
    aten.bitwise_and: partial(logical, OpKind.LogicalAnd),
    aten.bitwise_or: partial(logical, OpKind.LogicalOr),
    aten.div: partial(arithmetic, OpKind.Divide),
    aten.eq: partial(compare, OpKind.Equal),
    aten.ge: partial(compare, OpKind.GreaterEqual),
    aten.gt: partial(compare, OpKind.Greater),
    aten.le: partial(compare, OpKind.LessEqual),
    aten.lt: partial(compare, OpKind.Less),
    aten.masked_fill: lambda out, x, mask, fill: where(out, mask, fill, x),
    aten.mul: partial(arithmetic, OpKind.Multiply),
    aten.ne: partial(compare, OpKind.NotEqual),
    aten.rsub: subtract_from,
    aten.sub: partial(arithmetic, OpKind.Subtract),
}

ROWS: dict[object, Callable[..., Value]] = {
    **{packet.default: partial(unary, kind) for packet, kind in _UNARY.items()},
    **{packet.Tensor: row for packet, row in _BINARY.items()},
    **{packet.Scalar: row for packet, row in _BINARY.items()},
    aten.bitwise_not.default: partial(logical, OpKind.LogicalNot),
    aten.clamp.default: clamp,
    aten.clamp.Tensor: clamp,
    aten.clamp_max.default: partial(extreme, OpKind.Minimum),
    aten.clamp_max.Tensor: partial(extreme, OpKind.Minimum),
    aten.clamp_min.default: partial(extreme, OpKind.Maximum),
    aten.clamp_min.Tensor: partial(extreme, OpKind.Maximum),
    aten.elu.default: elu,
    aten.gelu.default: lambda out, x, mode: unary(OpKind.GELU, out, x, mode=gelu_mode(mode)),
    aten.gelu_backward.default: lambda out, gradient, x, mode: gradient_of(
        OpKind.GELUBackward, out, gradient, x, mode=gelu_mode(mode)
    ),
    aten.hardsigmoid.default: partial(unary, OpKind.HardSigmoid, alpha=1 / 6, beta=0.5),
    aten.hardtanh.default: clamp,
    aten.leaky_relu.default: lambda out, x, slope: unary(
        OpKind.LeakyReLU, out, x, alpha=float(slope)
    ),
    aten.logical_and.default: partial(logical, OpKind.LogicalAnd),
    aten.logical_not.default: partial(logical, OpKind.LogicalNot),
    aten.logical_or.default: partial(logical, OpKind.LogicalOr),
    aten.maximum.default: partial(extreme, OpKind.Maximum),
    aten.minimum.default: partial(extreme, OpKind.Minimum),
    aten.neg.default: lambda out, x: arithmetic(OpKind.Multiply, out, x, -1),
    aten.pow.Tensor_Scalar: power,
    aten.sigmoid_backward.default: partial(gradient_of, OpKind.SigmoidBackward),
    aten.silu.default: lambda out, x: op(OpKind.Multiply, x, unary(OpKind.Sigmoid, out, x)),
    aten.tanh_backward.default: partial(gradient_of, OpKind.TanhBackward),
    aten.threshold_backward.default: threshold_gradient,
    aten.where.self: where,
}
