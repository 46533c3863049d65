import gc

import pytest
import torch
from comparing import assert_close
from torch import nn

from tenon.torch.weights import constants

FROZEN = {"freeze": True}


def fused_step(layer):
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.AdamW([layer.weight], lr=0.1, fused=True).step()


REPORTED = {
    "in_place": lambda layer: layer.weight.mul_(2),
    "state_dict": lambda layer: layer.load_state_dict(nn.Linear(64, 64).state_dict()),
    "assigned": lambda layer: layer.load_state_dict(nn.Linear(64, 64).state_dict(), assign=True),
    "new_data": lambda layer: [setattr(layer.weight, "data", torch.randn(64, 64)) for _ in "ab"],
    "fused_step": fused_step,
}
SILENT = {
    "data": lambda layer: layer.weight.data.mul_(2),
    "numpy": lambda layer: layer.weight.detach().numpy().fill(0.5),
}


def expect_seen(edit, options):
    layer, x = nn.Linear(64, 64), torch.randn(3, 64)
    compiled = torch.compile(layer, backend="tenon", options=options)
    with torch.no_grad():
        before = compiled(x)
        edit(layer)
        assert not torch.allclose(layer(x), before)
        assert_close(compiled(x), layer(x))


@pytest.mark.parametrize("edit", REPORTED | SILENT)
def test_every_edit_is_seen_by_default(edit):
    expect_seen((REPORTED | SILENT)[edit], None)


@pytest.mark.parametrize("edit", REPORTED)
def test_reported_edits_are_seen_when_frozen(edit):
    expect_seen(REPORTED[edit], FROZEN)


@torch.no_grad()
def test_each_tensor_is_packed_once_and_freed_with_its_model():
    gc.collect()
    start = constants.packed_bytes
    layers = [nn.Linear(64, 64, bias=False) for _ in range(3)]
    compiled = [torch.compile(layer, backend="tenon", options=FROZEN) for layer in layers]
    for rows in (2, 5, 1, 70):
        x = torch.randn(rows, 64)
        for i in range(3):
            assert_close(compiled[i](x), layers[i](x))
    assert constants.packed_bytes - start == 3 * layers[0].weight.nbytes
    del layers, compiled
    torch._dynamo.reset()
    gc.collect()
    assert constants.packed_bytes <= start


def test_parameters_made_in_inference_mode():
    with torch.inference_mode():
        layer, x = nn.Linear(8, 8), torch.randn(2, 8)
        assert_close(torch.compile(layer, backend="tenon", options=FROZEN)(x), layer(x))


@torch.no_grad()
def test_each_partition_of_a_graph_sees_its_own_edits():
    layers, x = [nn.Linear(8, 8), nn.Linear(8, 8)], torch.randn(2, 8)

    def model(x):
        return layers[1](layers[0](x).cumsum(0))

    compiled = torch.compile(model, backend="tenon", options=FROZEN)
    assert_close(compiled(x), model(x))
    for layer in layers:
        layer.weight.mul_(2)
        assert_close(compiled(x), model(x))
