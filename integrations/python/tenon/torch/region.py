"""Runs one partition on PyTorch's tensors."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch._C._dynamo.guards import _empty_strided_cpu

import tenon
from tenon.torch import statistics, weights
from tenon.torch.specialization import Code, Role, Specializer


class Region:
    __name__ = "partition"  # What FX calls it in the code that it writes.

    def __init__(self, specializer: Specializer) -> None:
        self._specializer = specializer
        roles = specializer.template.roles
        self._frozen = [i for i, role in enumerate(roles) if role is Role.FROZEN]
        self._passed = [i for i, role in enumerate(roles) if role is not Role.FROZEN]
        ids = [specializer.template.inputs[i].id for i in self._frozen]

        # Other graphs may share a weight, and this one may be called with another model's.
        @lru_cache(maxsize=Specializer.capacity)
        def reading(code: Code, names: tuple[int, ...]) -> tenon.CompiledPartition:
            return code.compiled.with_constant_names(dict(zip(ids, names, strict=True)))

        self._reading = reading

    def __call__(
        self, inputs: Sequence[torch.Tensor], sizes: tuple[int, ...]
    ) -> list[torch.Tensor]:
        code = self._specializer.code_for(inputs, sizes)
        outputs = [_empty_strided_cpu(*layout) for layout in code.outputs]  # Skips the dispatcher.
        addresses = [0] * len(inputs) + [each.data_ptr() for each in outputs]
        for i in self._passed:
            addresses[i] = inputs[i].data_ptr()
        compiled = code.compiled
        if self._frozen:
            compiled = self._reading(code, weights.names_of([inputs[i] for i in self._frozen]))
        statistics.execute(compiled, addresses, weights.constants)
        return outputs
