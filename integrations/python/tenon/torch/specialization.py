"""Compiles a partition of a symbolic graph for the sizes of one call."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import sympy
import torch

import tenon
from tenon import LogicalTensor, Property
from tenon.torch import statistics
from tenon.torch.values import Value, with_sizes


class Role(Enum):
    """What may differ in an input from call to call."""

    VARYING = auto()  #: Its shape and strides too.
    FIXED = auto()  #: Its values. Dynamo guards the rest.
    FROZEN = auto()  #: Its values, but only when PyTorch says so.


@dataclass(frozen=True)
class Slot:
    """A number that each call supplies, at this place among its sizes."""

    index: int


def filled(data: Any, sizes: Sequence[int]) -> Any:
    if isinstance(data, list):
        return [sizes[each.index] if isinstance(each, Slot) else each for each in data]
    return sizes[data.index] if isinstance(data, Slot) else data


class Template:
    """A partition, and all about it that depends on symbolic sizes."""

    def __init__(
        self,
        partition: tenon.Partition,
        ops: Mapping[int, tuple[Value, list[int]]],
        roles: Sequence[Role],
        examples: Mapping[int, torch.Tensor],
    ) -> None:
        self.partition = partition
        self.roles = roles
        self.inputs = partition.inputs
        self.outputs = partition.outputs
        self.dtypes = [ops[port.id][0].dtype for port in self.outputs]
        #: The expression behind each slot.
        self.sizes: dict[sympy.Expr, Slot] = {}
        #: The attributes that have slots, by op.
        self.attributes: dict[int, dict[str, Any]] = {}
        #: The shape and strides of each output that PyTorch sees.
        self.layouts = {
            port.id: self._layout(examples[port.id]) for port in self.outputs if port.id in examples
        }

        places = {port.id: place for place, port in enumerate(self.inputs)}
        # Calls are told apart by their varying inputs alone, so the others' layouts belong here.
        parts: list[object] = [
            (port.type, role, role is Role.VARYING or self._layout(examples[port.id]))
            for port, role in zip(self.inputs, roles, strict=True)
        ]
        for op in partition.ops:
            value, inputs = ops[op.id]
            attributes = with_sizes(value.attributes, self._slot)
            blanks = with_sizes(value.attributes, lambda _: None)
            if slotted := {name: x for name, x in attributes.items() if x != blanks[name]}:
                self.attributes[op.id] = slotted
            parts.append((value.kind, value.dtype, attributes, [places[id] for id in inputs]))
            places[op.id] = len(places)
        parts += [(places[port.id], self.layouts.get(port.id)) for port in self.outputs]
        #: Equal for templates that compute the same from the same arguments.
        self.signature = repr(parts)

    def _layout(self, example: torch.Tensor) -> Any:
        return with_sizes([example.shape, example.stride()], self._slot)

    def _slot(self, size: torch.SymInt) -> Slot | int:
        expression = size.node.expr
        if expression.is_number:
            return int(expression)
        return self.sizes.setdefault(expression, Slot(len(self.sizes)))


@dataclass(frozen=True, eq=False)
class Code:
    compiled: tenon.CompiledPartition
    #: The shape, strides and type of each output.
    outputs: Sequence[tuple[Any, Any, torch.dtype]]


class Specializer:
    """Keeps the code for the latest shapes."""

    capacity = 128

    def __init__(self, template: Template) -> None:
        self.template = template
        self._varying = [i for i, role in enumerate(template.roles) if role is Role.VARYING]
        self._cache = OrderedDict[object, Code]()
        self._latest: tuple[object, Code] | None = None

    def code_for(self, tensors: Sequence[torch.Tensor], sizes: tuple[int, ...]) -> Code:
        # Asking also sets up OpenMP in a thread that PyTorch has not yet worked on.
        key: tuple[object, ...] = torch.get_num_threads(), sizes
        for i in self._varying:
            key += tensors[i].shape, tensors[i].stride()
        if (latest := self._latest) and latest[0] == key:
            return latest[1]
        code = self._cache.pop(key, None) or self._compile(tensors, sizes)
        self._cache[key] = code
        self._latest = key, code
        if len(self._cache) > self.capacity:
            self._cache.popitem(last=False)
        return code

    def _compile(self, tensors: Sequence[torch.Tensor], sizes: tuple[int, ...]) -> Code:
        template = self.template
        with statistics.compiling():
            ports = [
                LogicalTensor(
                    port.id,
                    port.type,
                    tensor.shape,
                    tensor.stride(),
                    Property.constant if role is Role.FROZEN else Property.variable,
                )
                for port, role, tensor in zip(template.inputs, template.roles, tensors, strict=True)
            ]
            for port in template.outputs:
                if layout := template.layouts.get(port.id):
                    ports.append(
                        LogicalTensor(port.id, port.type, *(filled(x, sizes) for x in layout))
                    )
            attributes = {
                id: {name: filled(each, sizes) for name, each in own.items()}
                for id, own in template.attributes.items()
            }
            compiled = template.partition.with_attributes(attributes).compile(ports)
            outputs = zip(compiled.outputs, template.dtypes, strict=True)
            return Code(
                compiled,
                [(tuple(x.shape or ()), tuple(x.strides or ()), dtype) for x, dtype in outputs],
            )
