"""The `torch.compile` backend named "tenon". Unlike `tenon` itself, this imports PyTorch."""

from tenon.torch.backend import backend
from tenon.torch.statistics import Statistics, record

__all__ = ["Statistics", "backend", "record"]
