import copy

import torch
import torch.distributed as dist
from comparing import assert_close
from torch import nn

import tenon.torch


def network():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.GroupNorm(2, 8),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, stride=2, groups=2),
        nn.Flatten(),
        nn.LayerNorm(72),
        nn.Linear(72, 16),
        nn.GELU(),
        nn.Linear(16, 4),
    )


def gradients(model, x):
    model.zero_grad()
    model(x).square().mean().backward()
    return [parameter.grad.clone() for parameter in model.parameters()]


def test_gradients_are_eager_modes_and_come_from_tenon():
    model = network()
    compiled = torch.compile(copy.deepcopy(model), backend="tenon")
    for batch in (4, 5, 6):
        x = torch.randn(batch, 3, 8, 8)
        with tenon.torch.record() as statistics:
            actual = gradients(compiled, x)
        assert_close(actual, gradients(model, x))
        wanted = {"convolution": 2, "deconvolution": 1, "weights_gradient": 2, "matmul": 6}
        assert {kind: statistics.kernels[kind] for kind in wanted} == wanted


def train_one_rank(rank, rendezvous):
    dist.init_process_group("gloo", init_method=f"file://{rendezvous}", rank=rank, world_size=2)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, x = network(), torch.randn(2, 4, 3, 8, 8)
    shared = nn.parallel.DistributedDataParallel(
        torch.compile(copy.deepcopy(model), backend="tenon")
    )
    with tenon.torch.record() as statistics:
        actual = gradients(shared, x[rank])
    assert_close(actual, gradients(model, x.flatten(0, 1)))
    assert statistics.kernels["weights_gradient"] == 2
    dist.destroy_process_group()


def test_distributed_data_parallel(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_one_rank, (tmp_path / "rendezvous",), nprocs=2)
