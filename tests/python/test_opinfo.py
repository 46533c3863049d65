"""Runs PyTorch's own samples of the ops that the table translates."""

from functools import cache

import pytest
import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, SampleInput
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from tenon.torch.assembly import assemble
from tenon.torch.table import TRANSLATIONS
from tenon.torch.translation import Translation

NAMES = [
    "__rsub__",
    "abs",
    "add",
    "addmm",
    "amax",
    "amin",
    "arange",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bmm",
    "bfloat16",
    "bool",
    "cat",
    "clamp",
    "clamp_max",
    "clamp_min",
    "clone",
    "cos",
    "div.no_rounding_mode",
    "eq",
    "exp",
    "expand",
    "float",
    "full",
    "full_like",
    "gather",
    "ge",
    "gt",
    "__getitem__",
    "index_select",
    "le",
    "log",
    "log_softmax",
    "logical_and",
    "logical_not",
    "logical_or",
    "long",
    "lt",
    "masked_fill",
    "maximum",
    "mean",
    "minimum",
    "mm",
    "mul",
    "native_layer_norm",
    "ne",
    "neg",
    "new_full",
    "new_ones",
    "new_zeros",
    "ones",
    "ones_like",
    "permute",
    "pow",
    "reciprocal",
    "rsqrt",
    "rsub",
    "scalar_tensor",
    "select",
    "sigmoid",
    "sin",
    "slice",
    "softmax",
    "split",
    "split_with_sizes",
    "sqrt",
    "squeeze",
    "squeeze.multiple",
    "sub",
    "sum",
    "t",
    "tanh",
    "transpose",
    "unbind",
    "unsqueeze",
    "view",
    "where",
    "zeros",
    "zeros_like",
    "torch.ops.aten._safe_softmax.default",
]
FUNCTIONAL = [
    "avg_pool2d",
    "batch_norm",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "elu",
    "embedding",
    "gelu",
    "group_norm",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "max_pool2d",
    "mish",
    "relu",
    "silu",
    "scaled_dot_product_attention",
]
WITH_GRADIENTS = {"sigmoid", "tanh", "gelu", "relu", "conv1d", "conv2d", "conv_transpose2d"}

INFOS = {info.full_name: info for info in op_db}
NAMES += [f"nn.functional.{name}" for name in FUNCTIONAL]


def as_function(info, sample, gradients):
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def function(*given):
        rest = iter(given)
        first, args, kwargs = tree_unflatten(
            [next(rest) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves], structure
        )
        result = info.op(first, *args, **kwargs)
        if gradients:
            return [result, *torch.autograd.grad(result, given, result.detach() + 1)]
        # A view alone would be PyTorch's to make.
        return [each.clone() for each in tree_leaves(result)]

    return function, tensors


def traced(function, tensors):
    if not any(each.requires_grad for each in tensors):
        function = torch.func.functionalize(function)
    with enable_python_dispatcher():
        module = make_fx(function, tracing_mode="fake")(*tensors)
    module.graph.eliminate_dead_code()
    return module


def check_sample(info, sample, gradients):
    """Returns the ATen ops that Tenon took."""
    function, tensors = as_function(info, sample, gradients)
    try:
        module = traced(function, tensors)
    except (RuntimeError, AssertionError):
        return set()  # PyTorch cannot trace it.
    expected = function(*[each.detach().clone().requires_grad_(gradients) for each in tensors])
    with torch.no_grad():
        actual = assemble(module, parameters=(), freeze=False)(*tensors)
    torch.testing.assert_close(
        tree_leaves(actual),
        expected,
        rtol=1e-4,
        atol=1e-4,
        equal_nan=True,
        msg=lambda m: f"{m}\n{sample}",
    )
    return {node.target for node in Translation(module.graph).origins.values()}


def with_numbers(sample, bitwise):
    """Few samples of binary ops have a plain number on the right."""
    for number in (3,) if bitwise else (3, -0.5, 0.5, 1.7):
        yield SampleInput(sample.input, number)


@cache
def check_op(name, most):
    info, taken = INFOS[name], set()
    for dtype in {torch.float32, torch.int64, torch.bool} & info.supported_dtypes("cpu"):
        gradients = dtype.is_floating_point and name.split(".")[-1] in WITH_GRADIENTS
        samples = list(info.sample_inputs("cpu", dtype, requires_grad=gradients))
        samples = samples[:: len(samples) // most + 1]
        if isinstance(info, BinaryUfuncInfo) and info.supports_rhs_python_scalar:
            samples += with_numbers(samples[-1], name.startswith("bitwise"))
        for sample in samples:
            sample.kwargs.pop("return_indices", None)
            if not sample.kwargs.get("dropout_p") and not sample.kwargs.get("max_norm"):
                taken |= check_sample(info, sample, gradients)
    return taken


@pytest.mark.parametrize("name", NAMES)
def test_samples_match_eager_mode(name, request):
    assert check_op(name, request.config.getoption("--samples"))


def test_samples_reach_every_translated_op(request):
    taken = set().union(*(check_op(name, request.config.getoption("--samples")) for name in NAMES))
    missed = {op.overloadpacket for op in TRANSLATIONS} - {op.overloadpacket for op in taken}
    assert missed == {torch.ops.aten.detach}  # PyTorch has no samples of it.
