"""Runs one partition on PyTorch's tensors."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch._C._dynamo.guards import _empty_strided_cpu  # type: ignore[attr-defined]

import tenon
from tenon.torch import statistics, weights
from tenon.torch.specialization import Code, Role, Specializer


class Region:
    """Kernels leave the caches cold, so a call touches as few objects as it can."""

    __name__ = "partition"  # What FX calls it in the code that it writes.

    def __init__(self, specializer: Specializer, places: Sequence[int]) -> None:
        """`places` are those of its frozen inputs among the graph's."""
        self._specializer = specializer
        roles = specializer.template.roles
        self._passed = [i for i, role in enumerate(roles) if role is not Role.FROZEN]
        ports = zip(specializer.template.inputs, roles, strict=True)
        ids = [port.id for port, role in ports if role is Role.FROZEN]

        # Other graphs may share a weight, and this one may be called with another model's.
        @lru_cache(maxsize=Specializer.capacity)
        def reading(code: Code, names: weights.Names) -> tenon.CompiledPartition:
            own = {id: names.each[place] for id, place in zip(ids, places, strict=True)}
            return code.compiled.with_constant_names(own)

        self._reading = reading if places else None

    def __call__(
        self, inputs: Sequence[torch.Tensor], sizes: tuple[int, ...], names: weights.Names | None
    ) -> list[torch.Tensor]:
        code = self._specializer.code_for(inputs, sizes)
        addresses = [0] * len(inputs)
        for i in self._passed:
            addresses[i] = inputs[i].data_ptr()
        outputs = []
        for layout in code.outputs:
            outputs.append(output := _empty_strided_cpu(*layout))  # Skips the dispatcher.
            addresses.append(output.data_ptr())
        compiled = self._reading(code, names) if self._reading else code.compiled
        statistics.execute(compiled, addresses, weights.constants)
        return outputs
