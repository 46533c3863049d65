"""Spec ops as expressions: what the translation table writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from tenon import DataType, LogicalTensor, Op, OpKind

type Size = int | torch.SymInt
type Number = bool | int | float | torch.SymInt

DATA_TYPES = {
    torch.float32: DataType.f32,
    torch.bfloat16: DataType.bf16,
    torch.float16: DataType.f16,
    torch.int64: DataType.s64,
    torch.int32: DataType.s32,
    torch.int8: DataType.s8,
    torch.uint8: DataType.u8,
    torch.bool: DataType.boolean,
}


class Unsupported(Exception):
    """Raised by a translation to leave its node to PyTorch."""


def require(condition: object) -> None:
    if not condition:
        raise Unsupported


@dataclass(eq=False)
class Value:
    """The result of a spec op, or without a kind, a tensor that PyTorch supplies."""

    dtype: torch.dtype
    kind: OpKind | None = None
    inputs: Sequence["Value"] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: Known for the values that stand for nodes, which all arguments of a translation do.
    shape: Sequence[Size] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    def as_op(self, id: int, inputs: Iterable[int], name: str = "") -> Op:
        """The op and its result are both `id`. Symbolic sizes are 1 until it is compiled."""
        assert self.kind is not None
        described = (tensor(i, each.dtype) for i, each in zip(inputs, self.inputs, strict=True))
        attributes = with_sizes(self.attributes, lambda _: 1)
        return Op(id, self.kind, list(described), [tensor(id, self.dtype)], attributes, name)


def tensor(id: int, dtype: torch.dtype | None) -> LogicalTensor:
    return LogicalTensor(id, DataType.undef if dtype is None else DATA_TYPES[dtype])


def with_sizes(data: Any, replace: Callable[[torch.SymInt], object]) -> Any:
    """Numbers, or lists or dictionaries of them, with each symbolic one replaced."""
    if isinstance(data, Mapping):
        return {name: with_sizes(each, replace) for name, each in data.items()}
    if isinstance(data, list | tuple):
        return [with_sizes(each, replace) for each in data]
    return replace(data) if isinstance(data, torch.SymInt) else data


def op(kind: OpKind, *inputs: Value, dtype: torch.dtype | None = None, **attributes: Any) -> Value:
    """The result has the type of the first input, unless it is given."""
    return Value(dtype or inputs[0].dtype, kind, inputs, attributes)


def known(condition: bool | torch.SymBool) -> bool:
    """Whether it holds for all sizes. Asking otherwise would make Dynamo guard on the answer."""
    return bool(statically_known_true(condition))


def reshape(x: Value, shape: Sequence[Size]) -> Value:
    # Each op adds to the time that a new size takes to compile.
    source = x.inputs[0] if x.kind == OpKind.StaticReshape else x
    return op(OpKind.StaticReshape, source, shape=list(shape), special_zero=False)


def expand(x: Value, shape: Sequence[Size]) -> Value:
    return op(OpKind.Expand, x, shape=list(shape))


def sequence(shape: Sequence[Size], start: Size = 0, step: Size = 1) -> Value:
    return op(OpKind.Range, dtype=torch.int64, shape=list(shape), start=start, step=step)


def cast(x: Value | Number, dtype: torch.dtype) -> Value:
    """A tensor or a number, in `dtype`."""
    if isinstance(x, Value):
        # PyTorch truncates and wraps, where Tenon would round and saturate.
        widens = dtype == torch.int64 and not x.dtype.is_floating_point
        require(x.dtype == dtype or dtype.is_floating_point or dtype == torch.bool or widens)
        return x if x.dtype == dtype else op(OpKind.TypeCast, x, dtype=dtype)
    if isinstance(x, torch.SymInt):
        return cast(sequence([], x), dtype)
    require(isinstance(x, int | float))
    if dtype == torch.int64:
        return sequence([], int(x))
    require(dtype.is_floating_point or dtype == torch.bool)
    return op(OpKind.Constant, dtype=dtype, value=float(bool(x) if dtype == torch.bool else x))
