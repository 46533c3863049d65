import pytest
import torch
import torch.nn.functional as F
from comparing import assert_close, compare
from torch import nn

import tenon.torch
from tenon.torch.specialization import Specializer


def test_unsupported_ops_run_between_partitions():
    statistics = compare(lambda x: (x @ x).relu().cumsum(0).tanh() + 1, torch.randn(8, 8))
    assert statistics.left_to_pytorch == {"aten.cumsum.default": 1}
    assert statistics.executions == 2


@pytest.mark.parametrize("freeze", [False, True])
def test_layers_that_differ_only_in_their_weights_layout_share_no_code(freeze):
    def block(width):
        return [nn.Linear(8, width), nn.ReLU(), nn.Linear(width, 8), nn.Softplus()]

    model = nn.Sequential(*block(16), *block(4), *block(16))
    model[8].weight = nn.Parameter(torch.randn(8, 16).t())
    assert compare(model, torch.randn(3, 8), options={"freeze": freeze}).executions == 3


def test_takes_any_strides_and_gives_eager_modes():
    image = torch.randn(2, 6, 9, 9).contiguous(memory_format=torch.channels_last)
    compare(nn.Conv2d(6, 4, 3), image)
    compare(lambda a, b: a.exp() + b, torch.randn(5, 7).t(), torch.randn(14, 5)[::2][1:2])


def test_views_alias_and_inputs_change_in_place():
    def function(x):
        x.mul_(2)
        y = x + 1
        return y, y[1], x.t()

    x = torch.ones(2, 3)
    y, row, turned = torch.compile(function, backend="tenon")(x)
    row.zero_()
    assert y.tolist() == [[3] * 3, [0] * 3]
    assert x.tolist() == [[2] * 3] * 2
    assert turned.data_ptr() == x.data_ptr()


def test_a_copy_is_a_copy():
    x = torch.ones(3)
    a, b = torch.compile(lambda x: (x.clone(), x.clone()), backend="tenon")(x)
    assert len({x.data_ptr(), a.data_ptr(), b.data_ptr()}) == 3


def test_random_numbers_are_eager_modes():
    def function(x):
        first = torch.rand_like(x)
        return (torch.randn_like(x) * x).cumsum(0).exp().cumsum(0) + first

    x = torch.ones(5)
    torch.manual_seed(1)
    actual = torch.compile(function, backend="tenon")(x)
    torch.manual_seed(1)
    assert_close(actual, function(x))


def test_bf16_autocast():
    model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 8))
    with torch.autocast("cpu", torch.bfloat16):
        statistics = compare(model, torch.randn(5, 32), tolerance=0.03)
    assert not statistics.left_to_pytorch


def test_a_bad_token_raises_index_error():
    table = torch.compile(nn.Embedding(5, 4), backend="tenon")
    for token in (5, -1):
        with pytest.raises(IndexError, match=f"index {token} is out of range"):
            table(torch.tensor([token]))


@pytest.mark.parametrize("causal", [False, True])
def test_attention_is_one_kernel_that_shares_its_heads(causal):
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)

    statistics = compare(function, torch.randn(2, 6, 9, 16), *torch.randn(2, 2, 2, 9, 16))
    assert +statistics.kernels == {"attention": 1}


def test_keeps_code_for_the_latest_shapes_only(monkeypatch):
    monkeypatch.setattr(Specializer, "capacity", 3)
    function = torch.compile(lambda x: x.view(-1, 2).sum(1), backend="tenon", dynamic=True)

    def compiles(length):
        with tenon.torch.record() as statistics:
            assert function(torch.ones(2 * length)).tolist() == [2] * length
        return statistics.compile_seconds > 0

    assert [compiles(n) for n in (3, 4, 5, 3, 6, 3, 4)] == [1, 1, 1, 0, 1, 0, 1]


def test_follows_the_number_of_threads():
    function = torch.compile(lambda x: x @ x, backend="tenon")
    x, before = torch.randn(200, 200), torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            with tenon.torch.record() as statistics:
                assert_close(function(x), x @ x)
            assert statistics.compile_seconds > 0
    finally:
        torch.set_num_threads(before)


def test_names_an_unknown_option():
    with pytest.raises(Exception, match="only the option 'freeze', found .'frozen'"):
        torch.compile(torch.exp, backend="tenon", options={"frozen": True})(torch.ones(1))
