"""The packed weights of frozen models: one copy of each tensor, whichever graphs read it."""

import weakref
from dataclasses import dataclass
from functools import cache
from itertools import count

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import tenon

constants = tenon.Constants()


@dataclass(slots=True)
class _Binding:
    name: int
    address: int | None = None
    version: int = 0
    # Held so that no other memory can turn up at the same address.
    storage: torch.UntypedStorage | None = None


_bindings: dict[int, _Binding] = {}
_names = count()


def name_of(tensor: torch.Tensor, address: int) -> int:
    """Its name in `constants`. It is bound anew if PyTorch reports that it has changed."""
    binding = _bindings.get(id(tensor)) or _add(tensor)
    version = 0 if tensor.is_inference() else tensor._version
    if address != binding.address or version != binding.version:
        constants.bind_address(binding.name, address)
        binding.address, binding.version = address, version
        binding.storage = tensor.untyped_storage()
    return binding.name


def _add(tensor: torch.Tensor) -> _Binding:
    _watch_optimizers()
    fresh = _Binding(next(_names))
    binding = _bindings.setdefault(id(tensor), fresh)
    if binding is fresh:
        weakref.finalize(tensor, _forget, id(tensor)).atexit = False
    return binding


def _forget(key: int) -> None:
    constants.unbind(_bindings.pop(key).name)


@cache
def _watch_optimizers() -> None:
    """A fused optimiser changes its parameters without raising their versions."""

    def after_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                if binding := _bindings.get(id(parameter)):
                    binding.address = None

    register_optimizer_step_post_hook(after_step)
