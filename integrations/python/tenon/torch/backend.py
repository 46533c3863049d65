"""What Dynamo calls: has AOTAutograd make ATen graphs, and compiles each."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from functorch.compile import make_boxed_func
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext

from tenon.torch.assembly import assemble

type Compiled = Callable[..., Any]


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
) -> Compiled:
    """With `options={"freeze": True}`, inference packs each parameter once and keeps that."""
    unknown = dict(options or {})
    freeze = bool(unknown.pop("freeze", False))
    if unknown:
        raise ValueError(f"the tenon backend has only the option 'freeze', found {list(unknown)}")

    def for_inference(graph: fx.GraphModule, _: Sequence[Any]) -> Compiled:
        return _boxed(assemble(graph, _parameter_positions(), freeze))

    def for_training(graph: fx.GraphModule, _: Sequence[Any]) -> Compiled:
        return _boxed(assemble(graph, parameters=set(), freeze=False))

    compiler = aot_autograd(
        fw_compiler=for_training, bw_compiler=for_training, inference_compiler=for_inference
    )
    return compiler(module, example_inputs)


def _boxed(module: fx.GraphModule) -> Compiled:
    boxed: Compiled = make_boxed_func(module.forward)
    return boxed


def _parameter_positions() -> set[int]:
    """Which inputs of the graph being compiled are parameters or buffers that it leaves alone."""
    inputs = TracingContext.get().fw_metadata
    if inputs is None or inputs.tokens:
        return set()
    return {i for i in inputs.static_input_indices if not inputs.input_info[i].mutates_data}
