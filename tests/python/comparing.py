import torch
from torch.utils._pytree import tree_leaves

import tenon.torch


def assert_close(actual, expected, tolerance=1e-4):
    """Holds each tensor to a relative L2 error, and to eager mode's type and strides."""
    pairs = list(zip(tree_leaves(actual), tree_leaves(expected), strict=True))
    assert pairs
    for ours, theirs in pairs:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert strides_of(ours) == strides_of(theirs)
        assert (ours.double() - theirs.double()).norm() <= tolerance * theirs.double().norm()


def strides_of(tensor):
    return [
        stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True) if extent > 1
    ]


def compare(function, *inputs, tolerance=1e-4, **settings):
    """Runs `function` in Tenon and eagerly, and returns what Tenon did."""
    with torch.no_grad(), tenon.torch.record() as statistics:
        actual = torch.compile(function, backend="tenon", fullgraph=True, **settings)(*inputs)
        assert_close(actual, function(*inputs), tolerance)
    assert statistics.executions > 0
    return statistics
