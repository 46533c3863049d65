"""Reductions, softmax and norms."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from tenon import OpKind
from tenon.torch.values import Value, cast, expand, op, require, reshape

aten = torch.ops.aten


def reduce(
    kind: OpKind, out: Tensor, x: Value, axes: Sequence[int] | None, keep: bool, *_: object
) -> Value:
    require(out.dtype.is_floating_point and x.rank > 0)
    return op(kind, cast(x, out.dtype), axes=list(axes or range(x.rank)), keep_dims=keep)


def softmax(kind: OpKind, out: Tensor, x: Value, axis: int, *_: object, **mode: str) -> Value:
    require(x.rank > 0)
    return op(kind, cast(x, out.dtype), dtype=out.dtype, axis=axis, **mode)


def affine(gamma: Value | None, beta: Value | None) -> list[Value]:
    """Both parameters in f32, or neither."""
    if (given := gamma or beta) is None:
        return []
    return [
        cast(each, torch.float32) if each else expand(cast(neutral, torch.float32), given.shape)
        for each, neutral in [(gamma, 1), (beta, 0)]
    ]


def statistics(out: Sequence[Tensor], x: Value, axes: list[int], epsilon: float) -> list[Value]:
    """The mean and the reciprocal deviation, which training keeps for the backward pass."""
    x = cast(x, torch.float32)
    mean = op(OpKind.ReduceMean, x, axes=axes, keep_dims=True)
    squares = op(OpKind.SquaredDifference, x, mean)
    variance = op(OpKind.ReduceMean, squares, axes=axes, keep_dims=True)
    scale = op(OpKind.Rsqrt, op(OpKind.Add, variance, cast(epsilon, torch.float32)))
    return [
        cast(reshape(value, like.shape), like.dtype)
        for value, like in zip([mean, scale], out[1:], strict=True)
    ]


def layer_norm(
    out: Sequence[Tensor],
    x: Value,
    shape: Sequence[int],
    gamma: Value | None,
    beta: Value | None,
    epsilon: float,
) -> list[Value]:
    result = op(
        OpKind.LayerNorm,
        x,
        *affine(gamma, beta),
        begin_norm_axis=-len(shape),
        epsilon=epsilon,
        keep_stats=False,
    )
    return [result, *statistics(out, x, list(range(-len(shape), 0)), epsilon)]


def group_norm(
    out: Sequence[Tensor], x: Value, gamma: Value | None, beta: Value | None, *sizes: int
) -> list[Value]:
    batch, channels, positions, groups, epsilon = sizes
    require(x.rank > 2 and isinstance(groups, int))
    result = op(
        OpKind.GroupNorm,
        x,
        *affine(gamma, beta),
        groups=groups,
        epsilon=float(epsilon),
        data_format="NCX",
        keep_stats=False,
    )
    grouped = reshape(x, [batch, groups, channels // groups * positions])
    return [result, *statistics(out, grouped, [-1], epsilon)]


def batch_norm(
    _: Sequence[Tensor],
    x: Value,
    gamma: Value | None,
    beta: Value | None,
    mean: Value,
    variance: Value,
    _momentum: float,
    epsilon: float,
) -> list[Value | None]:
    gamma = gamma or expand(cast(1, torch.float32), mean.shape)
    beta = beta or expand(cast(0, torch.float32), mean.shape)
    vectors = (cast(each, torch.float32) for each in (gamma, beta, mean, variance))
    result = op(OpKind.BatchNormInference, x, *vectors, epsilon=epsilon, data_format="NCX")
    return [result, None, None]


ROWS: dict[object, Callable[..., Value | Sequence[Value | None]]] = {
    aten._log_softmax.default: partial(softmax, OpKind.LogSoftmax),
    aten._native_batch_norm_legit_no_training.default: batch_norm,
    aten._safe_softmax.default: partial(softmax, OpKind.SoftMax, mode="inf_as_zero"),
    aten._softmax.default: partial(softmax, OpKind.SoftMax),
    aten.amax.default: partial(reduce, OpKind.ReduceMax),
    aten.amin.default: partial(reduce, OpKind.ReduceMin),
    aten.mean.default: lambda out, x, _: reduce(OpKind.ReduceMean, out, x, None, False),
    aten.mean.dim: partial(reduce, OpKind.ReduceMean),
    aten.native_group_norm.default: group_norm,
    aten.native_layer_norm.default: layer_norm,
    aten.sum.default: lambda out, x, _: reduce(OpKind.ReduceSum, out, x, None, False),
    aten.sum.dim_IntList: partial(reduce, OpKind.ReduceSum),
}
