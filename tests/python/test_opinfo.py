"""Runs PyTorch's own samples of the ops that the table translates."""

from itertools import islice

import pytest
import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

from tenon.torch.assembly import assemble
from tenon.torch.translation import Translation

NAMES = """
    __rsub__ abs add addmm alias_copy amax amin arange bitwise_and bitwise_not bitwise_or bmm
    bfloat16 bool cat clamp clamp_max clamp_min clone cos div.no_rounding_mode eq exp expand float
    full full_like gather ge gt __getitem__ index_select le log log_softmax logical_and logical_not
    logical_or long lt masked_fill maximum mean minimum mm mul native_layer_norm ne neg new_full
    new_ones new_zeros ones ones_like permute pow reciprocal rsqrt rsub scalar_tensor select sigmoid
    sin slice softmax split split_with_sizes sqrt squeeze squeeze.multiple sub sum t tanh transpose
    unbind unsqueeze view where zeros zeros_like torch.ops.aten._safe_softmax.default
""".split()
FUNCTIONAL = """
    avg_pool2d batch_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d elu embedding gelu
    group_norm hardsigmoid hardswish hardtanh leaky_relu max_pool2d mish relu silu
    scaled_dot_product_attention
""".split()
WITH_GRADIENTS = {"sigmoid", "tanh", "gelu", "relu", "conv1d", "conv2d", "conv_transpose2d"}
INFOS = {info.full_name: info for info in op_db}
CASES = [
    pytest.param(info, dtype, id=f"{info.full_name}-{dtype}")
    for info in (INFOS[name] for name in NAMES + [f"nn.functional.{name}" for name in FUNCTIONAL])
    for dtype in (torch.float32, torch.int64, torch.bool)
    if dtype in info.supported_dtypes("cpu")
]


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
            return result, torch.autograd.grad(result, given, result.detach() + 1)
        # A view alone would be PyTorch's to make.
        return [each.clone() for each in tree_flatten(result)[0]]

    return function, tensors


@pytest.mark.parametrize(("info", "dtype"), CASES)
def test_samples(info, dtype, request):
    gradients = dtype.is_floating_point and info.name.split(".")[-1] in WITH_GRADIENTS
    samples = list(info.sample_inputs("cpu", dtype, requires_grad=gradients))
    most = request.config.getoption("--samples")
    translated = 0
    for sample in islice(samples, 0, None, len(samples) // most + 1):
        if sample.kwargs.get("dropout_p") or sample.kwargs.get("max_norm"):
            continue
        function, tensors = as_function(info, sample, gradients)
        try:
            with enable_python_dispatcher():
                functional = function if gradients else torch.func.functionalize(function)
                module = make_fx(functional, tracing_mode="fake")(*tensors)
        except (RuntimeError, AssertionError):
            continue  # PyTorch cannot trace it.
        expected = function(*[each.detach().clone().requires_grad_(gradients) for each in tensors])
        with torch.no_grad():
            actual = assemble(module, parameters=(), freeze=False)(*tensors)
        torch.testing.assert_close(
            actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True, msg=lambda m: f"{m}\n{sample}"  # noqa: B023
        )
        translated += not Translation(module.graph).foreign
    assert translated > 0 or dtype != torch.float32 or info.name == "long"
