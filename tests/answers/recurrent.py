"""Recurrent layers and their gradients, from torch 2.14. Run it to write recurrent.json."""

import recording
import torch
from torch import nn

STEPS, BATCH, WIDTH, HIDDEN = 3, 2, 3, 2
MODULES = {
    "lstm": nn.LSTM,
    "gru_reset_after": nn.GRU,
    "rnn_tanh": nn.RNN,
    "rnn_relu": lambda *sizes, **options: nn.RNN(*sizes, nonlinearity="relu", **options),
}


def sample(*shape):
    """Sixteenths, which are short to write down."""
    return (torch.randint(-12, 17, shape) / 16).requires_grad_()


def with_gradients(inputs, results):
    seeds = {f"diff_{name}": sample(*each.shape) for name, each in results.items()}
    found = torch.autograd.grad(list(results.values()), list(inputs.values()), list(seeds.values()))
    gradients = {f"diff_{name}": each for name, each in zip(inputs, found, strict=True)}
    return {name: each.detach() for name, each in (inputs | results | seeds | gradients).items()}


def parameters(mode, weights, hidden_weights, bias):
    """PyTorch's four parameters of one layer and direction, from Tenon's three."""
    if mode != "gru_reset_after":
        return weights.T, hidden_weights.T, bias, torch.zeros_like(bias)

    def reset_first(gates):
        update, reset, new = gates.split(HIDDEN)[:3]
        return torch.cat([reset, update, new])

    last = torch.cat([torch.zeros(2 * HIDDEN), bias[-HIDDEN:]])
    return reset_first(weights.T), reset_first(hidden_weights.T), reset_first(bias), last


def case(mode, directions, op_layers, width):
    """One module, as a chain of ops with these numbers of layers. A name ends in its op's index."""
    gates = {"lstm": 4, "gru_reset_after": 3}.get(mode, 1)
    biases = gates + (mode == "gru_reset_after")
    states = ["hidden", "cell"] if mode == "lstm" else ["hidden"]
    inputs = {"src": sample(STEPS, BATCH, width)}
    flat = []
    for op, layers in enumerate(op_layers):
        rows = directions * HIDDEN if op else width
        own = {
            "weights": sample(layers, directions, rows, gates * HIDDEN),
            "hidden_weights": sample(layers, directions, HIDDEN, gates * HIDDEN),
            "bias": sample(layers, directions, biases * HIDDEN),
        }
        for layer in zip(*(each.flatten(0, 1) for each in own.values()), strict=True):
            flat += parameters(mode, *layer)
        own |= {name: sample(layers, directions, BATCH, HIDDEN) for name in states}
        inputs |= {f"{name}{op}": each for name, each in own.items()}

    ops = range(len(op_layers))
    module = MODULES[mode](width, HIDDEN, num_layers=sum(op_layers), bidirectional=directions == 2)
    named = dict(zip(dict(module.named_parameters()), flat, strict=True))
    first = [torch.cat([inputs[f"{name}{op}"] for op in ops]).flatten(0, 1) for name in states]
    dst, last = torch.func.functional_call(
        module, named, (inputs["src"], tuple(first) if mode == "lstm" else first[0])
    )
    results = {"dst": dst}
    for name, state in zip(states, last if mode == "lstm" else [last], strict=True):
        parts = state.unflatten(0, (-1, directions)).split(op_layers)
        results |= {f"final_{name}{op}": part for op, part in enumerate(parts)}
    return with_gradients(inputs, results)


def reset_before_case():
    """PyTorch has no module for this GRU, so it is spelled out. It runs in reverse."""
    shapes = {
        "src": (STEPS, BATCH, WIDTH),
        "weights0": (1, 1, WIDTH, 3 * HIDDEN),
        "hidden_weights0": (1, 1, HIDDEN, 3 * HIDDEN),
        "bias0": (1, 1, 3 * HIDDEN),
        "hidden0": (1, 1, BATCH, HIDDEN),
    }
    inputs = {name: sample(*shape) for name, shape in shapes.items()}
    src, weights, hidden_weights, bias, h = inputs.values()
    u_update, u_reset, u_new = hidden_weights.chunk(3, -1)
    rows = []
    for x in src.flip(0):
        update, reset, new = (x @ weights + bias).chunk(3, -1)
        new = (new + ((reset + h @ u_reset).sigmoid() * h) @ u_new).tanh()
        h = torch.lerp(new, h, (update + h @ u_update).sigmoid())
        rows.insert(0, h[0, 0])
    return with_gradients(inputs, {"dst": torch.stack(rows), "final_hidden0": h})


if __name__ == "__main__":
    torch.manual_seed(0)
    cases = {f"{mode} both_concat": case(mode, 2, [1, 1], WIDTH) for mode in MODULES}
    cases |= {f"{mode} forward": case(mode, 1, [2], HIDDEN) for mode in MODULES}
    cases["gru reverse"] = reset_before_case()
    recording.save(__file__, cases)
