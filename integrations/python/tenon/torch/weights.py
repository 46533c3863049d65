"""The packed weights of frozen models: one copy of each tensor, whichever graphs read it."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import tenon

constants = tenon.Constants()


@dataclass(slots=True)
class _Binding:
    name: int
    address: int | None = None
    #: None for a tensor made in inference mode, which has no version.
    version: int | None = None
    # Held so that no other memory can turn up at the same address.
    storage: torch.UntypedStorage | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Names:
    """Those of a graph's tensors in `constants`. Hashed by identity, which reads none of them."""

    each: tuple[int, ...]


_shared_names = lru_cache(maxsize=1024)(Names)
_bindings: dict[int, _Binding] = {}
_names = count()


def names_of(tensors: Iterable[torch.Tensor]) -> Names:
    """Each is bound anew if PyTorch reports that it has changed."""
    names = []
    for tensor in tensors:
        binding = _bindings.get(id(tensor)) or _add(tensor)
        if tensor.data_ptr() != binding.address or (
            binding.version is not None and tensor._version != binding.version
        ):
            _bind(binding, tensor)
        names.append(binding.name)
    return _shared_names(tuple(names))


def _bind(binding: _Binding, tensor: torch.Tensor) -> None:
    address, version = tensor.data_ptr(), None if tensor.is_inference() else tensor._version
    constants.bind_address(binding.name, address)
    binding.address, binding.version = address, version
    binding.storage = tensor.untyped_storage()


def _add(tensor: torch.Tensor) -> _Binding:
    _watch_optimizers()
    fresh = _Binding(next(_names))
    binding = _bindings.setdefault(id(tensor), fresh)
    if binding is fresh:
        weakref.finalize(tensor, _forget, id(tensor)).atexit = False  # type: ignore[misc]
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
