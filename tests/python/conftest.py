import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.manual_seed(0)
    torch._dynamo.reset()


def pytest_addoption(parser):
    parser.addoption("--samples", type=int, default=8, help="about how many of each op's samples")
