"""Convolutions as TensorFlow lays them out, worked out by PyTorch 2. All values are integers."""

import recording
import torch
from torch.nn import functional


def case(image, kernel, pads, *, depthwise=False, value=0, **window):
    """Images have their channels last. `pads` has (before, after) for each spatial axis."""
    x = torch.randint(-4, 5, image).double()
    w = torch.randint(-3, 4, kernel).double()
    grouped = w.reshape(*kernel[:-2], 1, -1) if depthwise else w
    bias = torch.randint(-9, 10, grouped.shape[-1:]).double()
    padded = functional.pad(x.movedim(-1, 1), [n for pair in pads[::-1] for n in pair], value=value)
    convolve = functional.conv2d if len(pads) == 2 else functional.conv3d
    groups = image[-1] if depthwise else 1
    y = convolve(padded, grouped.movedim((-1, -2), (0, 1)), bias, groups=groups, **window)
    return {"x": x.long(), "w": w.long(), "bias": bias.long(), "y": y.movedim(1, -1).long()}


torch.manual_seed(0)
image = (2, 6, 7, 3)
volume = (1, 4, 5, 6, 2)
recording.save(
    __file__,
    {
        "valid": case(image, (3, 2, 3, 4), [(0, 0), (0, 0)], dilation=(2, 3)),
        "same": case(image, (3, 2, 3, 4), [(0, 1), (0, 1)], stride=2),
        "explicit": case(image, (3, 2, 3, 2), [(3, 4), (1, 2)], stride=(1, 2)),
        "ones_around": case(image, (3, 2, 3, 2), [(1, 0), (0, 2)], value=1),
        "volume_valid": case(volume, (2, 3, 2, 2, 3), [(0, 0)] * 3, stride=(1, 2, 2)),
        "volume_same": case(volume, (2, 3, 2, 2, 3), [(1, 1), (1, 1), (0, 1)], dilation=(2, 1, 1)),
        "depthwise": case(image, (3, 3, 3, 1), [(0, 1), (1, 1)], depthwise=True, stride=2),
        "multiplier": case(image, (3, 2, 3, 2), [(2, 2), (1, 1)], depthwise=True, dilation=2),
    },
)
