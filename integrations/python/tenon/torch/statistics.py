"""Counts what Tenon does for PyTorch, while someone asks."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

from torch import fx

import tenon


@dataclass
class Statistics:
    #: How many times a partition ran, and the seconds that took.
    executions: int = 0
    seconds: float = 0
    #: How often each kind of kernel ran, such as "matmul" or "attention".
    kernels: Counter[str] = field(default_factory=Counter)
    #: Translating, partitioning and compiling, apart from Dynamo's and AOTAutograd's tracing.
    compile_seconds: float = 0
    #: The nodes of newly compiled graphs that PyTorch runs, by op.
    left_to_pytorch: Counter[str] = field(default_factory=Counter)


#: Each recording, with how often it has seen each piece of code run.
_active: list[tuple[Statistics, dict[tenon.CompiledPartition, int]]] = []


@contextmanager
def record() -> Iterator[Statistics]:
    """Gathers statistics from all threads. They are complete when the block ends."""
    statistics, runs = Statistics(), dict[tenon.CompiledPartition, int]()
    _active.append((statistics, runs))
    try:
        yield statistics
    finally:
        _active.pop()
        statistics.executions = sum(runs.values())
        for compiled, times in runs.items():
            for kernel in compiled.kernels:
                statistics.kernels[kernel.op] += 0 if kernel.hoisted else times


def execute(
    compiled: tenon.CompiledPartition, addresses: list[int], constants: tenon.Constants
) -> None:
    start = perf_counter()
    compiled.execute_at(addresses, constants)
    for statistics, runs in _active:
        statistics.seconds += perf_counter() - start
        runs[compiled] = runs.get(compiled, 0) + 1


@contextmanager
def compiling() -> Iterator[None]:
    start = perf_counter()
    yield
    for statistics, _ in _active:
        statistics.compile_seconds += perf_counter() - start


def note_foreign(nodes: Iterable[fx.Node]) -> None:
    for statistics, _ in _active:
        statistics.left_to_pytorch.update(
            str(node.target) for node in nodes if node.target is not operator.getitem
        )
