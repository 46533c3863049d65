"""Views, copies, indexing, and tensors made from nothing."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from tenon import OpKind
from tenon.torch.values import (
    Number,
    Size,
    Value,
    cast,
    expand,
    known,
    op,
    require,
    reshape,
    sequence,
)

aten = torch.ops.aten
TO_THE_END = 2**63 - 1


def same_elements(out: Tensor, x: Value, *_: object) -> Value:
    return reshape(x, out.shape)


def broadcast(out: Tensor, x: Value, *_: object) -> Value:
    return reshape(x, out.shape) if keeps_shape(out, x) else expand(x, out.shape)


def keeps_shape(out: Tensor, x: Value) -> bool:
    return x.rank == out.ndim and all(
        known(was == now) for was, now in zip(x.shape, out.shape, strict=True)
    )


def permute(_: Tensor, x: Value, order: Sequence[int]) -> Value:
    return op(OpKind.StaticTranspose, x, order=list(order))


def transpose(out: Tensor, x: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(x.rank))
    if order:
        order[first], order[second] = order[second], order[first]
    return permute(out, x, order)


def narrow(
    out: Tensor, x: Value, axis: int, start: Size | None, stop: Size | None, step: Size = 1
) -> Value:
    if keeps_shape(out, x):
        return reshape(x, out.shape)
    start = 0 if start is None else start
    stop = TO_THE_END if stop is None else stop
    return op(OpKind.Slice, x, axis=axis, start=start, stop=stop, step=step)


def select(out: Tensor, x: Value, axis: int, index: Size) -> Value:
    require(known(index >= 0) or known(index < 0))
    start = index if known(index >= 0) else index + x.shape[axis]
    return reshape(narrow(out, x, axis, start, start + 1), out.shape)


def split(out: Sequence[Tensor], x: Value, _: object, axis: int) -> list[Value]:
    cuts: list[Any] = [0, *accumulate(part.shape[axis] for part in out)]
    return [narrow(part, x, axis, cuts[i], cuts[i + 1]) for i, part in enumerate(out)]


def unbind(out: Sequence[Tensor], x: Value, axis: int) -> list[Value]:
    return [select(part, x, axis, i) for i, part in enumerate(out)]


def copy(out: Tensor, x: Value, *_: object) -> Value:
    return op(OpKind.Reorder, x) if x.dtype == out.dtype else cast(x, out.dtype)


def concatenate(out: Tensor, parts: Sequence[Value], axis: int) -> Value:
    # PyTorch skips an empty vector, whatever the rank of the others.
    kept = [cast(part, out.dtype) for part in parts if part.rank == out.ndim]
    return op(OpKind.Concat, *kept, axis=axis)


def take(x: Value, axis: int, *indices: Value, from_end: bool = False) -> Value:
    require(x.rank > 0 and all(each.dtype in (torch.int64, torch.int32) for each in indices))
    wide = (cast(each, torch.int64) for each in indices)
    return op(OpKind.Gather, x, *wide, axis=axis, from_end=from_end)


def gather(out: Tensor, x: Value, axis: int, index: Value, _: bool) -> Value:
    require(index.rank == x.rank > 0)
    indices = [sequence([n, *[1] * (x.rank - 1 - i)]) for i, n in enumerate(out.shape)]
    indices[axis] = index
    return take(x, 0, *indices)


def index(_: Tensor, x: Value, indices: Sequence[Value | None]) -> Value:
    axes = [axis for axis, each in enumerate(indices) if each is not None]
    require(axes and axes[-1] - axes[0] == len(axes) - 1)
    return take(x, axes[0], *filter(None, indices), from_end=True)


def arange(out: Tensor, start: Number, step: Number) -> Value:
    require(isinstance(start, int | torch.SymInt) and isinstance(step, int | torch.SymInt))
    return cast(sequence(out.shape, start, step), out.dtype)  # type: ignore[arg-type]


def full(out: Tensor, fill: Number) -> Value:
    return expand(cast(fill, out.dtype), out.shape)


VIEWS: dict[object, Callable[..., Value | list[Value]]] = {
    aten._unsafe_view.default: same_elements,
    aten.alias.default: same_elements,
    aten.detach.default: same_elements,
    aten.expand.default: broadcast,
    aten.permute.default: permute,
    aten.select.int: select,
    aten.slice.Tensor: narrow,
    aten.split.Tensor: split,
    aten.split_with_sizes.default: split,
    aten.squeeze.default: same_elements,
    aten.squeeze.dim: same_elements,
    aten.squeeze.dims: same_elements,
    aten.t.default: transpose,
    aten.transpose.int: transpose,
    aten.unbind.int: unbind,
    aten.unsqueeze.default: same_elements,
    aten.view.default: same_elements,
}

ROWS: dict[object, Callable[..., Value]] = {
    aten._to_copy.default: copy,
    aten.arange.default: lambda out, *_: arange(out, 0, 1),
    aten.arange.start: lambda out, start, *_: arange(out, start, 1),
    aten.arange.start_step: lambda out, start, _stop, step, *_: arange(out, start, step),
    aten.cat.default: concatenate,
    aten.clone.default: copy,
    aten.embedding.default: lambda _out, table, ids, *_: take(table, 0, ids),
    aten.full.default: lambda out, _size, fill, *_: full(out, fill),
    aten.full_like.default: lambda out, _like, fill, *_: full(out, fill),
    aten.gather.default: gather,
    aten.index.Tensor: index,
    aten.index_select.default: lambda out, x, axis, ids: reshape(take(x, axis, ids), out.shape),
    aten.lift_fresh_copy.default: copy,
    aten.new_full.default: lambda out, _like, _size, fill, *_: full(out, fill),
    aten.new_ones.default: lambda out, *_: full(out, 1),
    aten.new_zeros.default: lambda out, *_: full(out, 0),
    aten.ones.default: lambda out, *_: full(out, 1),
    aten.ones_like.default: lambda out, *_: full(out, 1),
    aten.scalar_tensor.default: lambda out, fill, *_: cast(fill, out.dtype),
    aten.zeros.default: lambda out, *_: full(out, 0),
    aten.zeros_like.default: lambda out, *_: full(out, 0),
}
