"""ROI pooling, LRN and convolution of signs. Needs PyTorch 2.14."""

import recording
import torch
import torch.nn.functional as F

torch.manual_seed(1)


def eighths(*shape):
    return torch.randint(-32, 33, shape) / 8


def largest_in_boxes():
    x = eighths(2, 2, 7, 9)
    corners = [[0, 0, 16, 12], [3, 1, 11.2, 9], [-6, -4, 5, 5], [10, 8, 40, 30], [12, 9, 4, 2]]
    boxes = torch.tensor([[i % 2, *box] for i, box in enumerate(corners)])
    margin = 16
    padded = F.pad(x, [margin] * 4, value=-torch.inf)
    results = []
    for index, box in zip(boxes[:, 0].int(), boxes[:, 1:], strict=True):
        x1, y1, x2, y2 = (box / 2 + box.sign() / 2).int() + margin
        crop = padded[index, :, y1 : max(y1, y2) + 1, x1 : max(x1, x2) + 1]
        results.append(F.adaptive_max_pool2d(crop, (2, 4)).nan_to_num(neginf=0))
    return {"x": x, "boxes": boxes, "y": torch.stack(results)}


def samples_in_boxes():
    x = eighths(2, 2, 5, 6)
    boxes = torch.tensor([[1, 0, 0, 1, 1], [0, 0.1, 0.3, 0.8, 0.55], [1, 0.9, 0.7, 0.2, 0.15]])
    results = []
    for index, x1, y1, x2, y2 in boxes.tolist():
        grid = torch.meshgrid(torch.linspace(x1, x2, 4), torch.linspace(y1, y2, 3), indexing="xy")
        places = 2 * torch.stack(grid, -1)[None] - 1
        results.append(F.grid_sample(x[None, int(index)], places, align_corners=True))
    return {"x": x, "boxes": boxes, "y": torch.cat(results)}


def within_channel(x, size, alpha, beta, offset):
    squares = F.pad(x * x, [size // 2, (size - 1) // 2] * 2)
    return x / (offset + alpha * F.avg_pool2d(squares, size, 1)) ** beta


def lrn(function, size, beta):
    x, dy = eighths(1, 6, 3, 4).requires_grad_(), eighths(1, 6, 3, 4)
    y = function(x, size, 0.5, beta, 2)
    y.backward(dy)
    return {"x": x.detach(), "dy": dy, "y": y.detach(), "dx": x.grad, "size": size, "beta": beta}


def convolution_of_signs():
    x, thresholds = eighths(1, 5, 4, 6), eighths(5) / 4
    weights = torch.randint(0, 2, (3, 5, 2, 3))
    signs = torch.where(x > thresholds[:, None, None], 1.0, -1.0)
    y = F.conv2d(F.pad(signs, [2, 1, 1, 0], value=0.5), 2.0 * weights - 1, stride=(1, 2))
    return {"x": x, "thresholds": thresholds, "weights": weights, "y": y}


cases = {"max": largest_in_boxes(), "bilinear": samples_in_boxes(), "bits": convolution_of_signs()}
for size, beta in [(5, 0.75), (4, 0.625), (3, 0.5), (2, 1.0)]:
    cases[f"across_channels {size}"] = lrn(F.local_response_norm, size, beta)
for size, beta in [(3, 0.75), (4, 0.625)]:
    cases[f"within_channel {size}"] = lrn(within_channel, size, beta)
recording.save(__file__, cases)
