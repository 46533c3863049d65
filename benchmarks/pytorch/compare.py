"""Times real models on Tenon, in eager mode and on frozen Inductor, in turns in one process."""

import argparse
import copy
from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import torch
import torch._inductor.config
import transformers as hf
from models import CASES, Case

import tenon.torch
from tenon.torch.specialization import Specializer

SIDES: dict[str, dict[str, Any] | None] = {
    "eager": None,
    "inductor": {"backend": "inductor"},
    "frozen": {"backend": "tenon", "options": {"freeze": True}},
    "unfrozen": {"backend": "tenon"},
}


def prepare(case: Case, model: Any, side: str) -> tuple[Callable[[], object], float]:
    """Compiles a copy of the model and checks it. Also gives Tenon's own time to compile."""
    own = copy.deepcopy(model)
    if settings := SIDES[side]:
        own.compile(**settings, isolate_recompiles=True)
    with tenon.torch.record() as statistics:
        actual = case.job(own).double()
    expected = case.job(model).double()
    error = (actual - expected).norm() / expected.norm()
    if statistics.left_to_pytorch:
        print(f"{side} leaves to PyTorch: {statistics.left_to_pytorch}")
    if not (error == 0 if case.grows else error < 1e-4):
        raise SystemExit(f"{side} differs from eager mode by {error:.2g}")
    case.job(own)
    return lambda: case.job(own), statistics.compile_seconds


def measure(case: Case, sides: list[str], rounds: int) -> dict[str, float]:
    torch._dynamo.reset()
    Specializer.capacity = 2 if case.grows else 128
    model = case.load().eval()
    jobs = {side: prepare(case, model, side) for side in sides}
    samples = defaultdict(list)
    for _ in range(rounds):
        for side, (job, _) in jobs.items():
            if not case.grows:
                job()  # Warms the caches, which the side before has filled.
            with tenon.torch.record() as statistics:
                start = perf_counter()
                job()
                samples[side].append(seconds := perf_counter() - start)
            if side == "frozen":
                samples["inside"].append(
                    (statistics.seconds + statistics.compile_seconds) / seconds
                )
                samples["lengths"].append(statistics.compile_seconds / seconds)
    return {name: median(each) for name, each in samples.items()} | {"compile": jobs["frozen"][1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=CASES, help="default: all")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-inductor", action="store_true", help="it takes minutes to compile")
    arguments = parser.parse_args()
    sides = [side for side in SIDES if side != "inductor" or not arguments.no_inductor]
    torch._inductor.config.freezing = True
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()

    titles = ["Model", *(f"{side}, ms" for side in sides), "frozen / faster peer"]
    titles += ["unfrozen / eager", "inside Tenon", "new lengths", "compile, s"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    gains = []
    for name in arguments.models or CASES:
        with torch.no_grad():
            took = measure(CASES[name], sides, arguments.rounds)
        gains.append(min(took["eager"], took.get("inductor", took["eager"])) / took["frozen"])
        cells = [name, *(f"{took[side] * 1000:.1f}" for side in sides), f"{gains[-1]:.2f}x"]
        cells += [f"{took['eager'] / took['unfrozen']:.2f}x", f"{took['inside']:.1%}"]
        cells += [f"{took['lengths']:.1%}", f"{took['compile']:.2f}"]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nFrozen, over the faster peer: {geometric_mean(gains):.2f}x as a geometric mean")


if __name__ == "__main__":
    main()
