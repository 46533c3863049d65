import gc
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

import tenon
from tenon import DataType, OpKind


class Layer:
    def __init__(self, dtype=DataType.f32):
        builder = tenon.Builder()
        self.x = builder.input(dtype, [2, 3])
        self.w = builder.constant(dtype, [2, 3])
        self.y = builder.relu(builder.matmul(self.x, self.w, transpose_b=True))
        self.graph = builder.finish()
        self.code = tenon.partition(self.graph)[0].compile()


X = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
W = np.array([[1, 0, 1], [-1, 2, -2]], np.float32)
Y = [[4, 0], [10, 0]]


def test_constants_keep_their_arrays_alive():
    layer, constants = Layer(), tenon.Constants()
    constants.bind(layer.w, W.copy())
    gc.collect()
    np.full_like(W, np.nan)
    (y,) = layer.code.execute({layer.x: X}, constants)
    assert y.tolist() == Y
    assert constants.packed_bytes > 0


def test_writes_into_a_given_tensor():
    layer, y = Layer(), torch.zeros(2, 2)
    (result,) = layer.code.execute({layer.x: torch.from_numpy(X), layer.w: W, layer.y: y})
    assert result is y
    assert y.tolist() == Y


def test_bf16_goes_by_dlpack():
    layer = Layer(DataType.bf16)
    x, w = (torch.from_numpy(each).bfloat16() for each in (X, W))
    (y,) = layer.code.execute({layer.x: x, layer.w: w})
    assert torch.from_dlpack(y).tolist() == Y


@pytest.mark.parametrize(
    ("x", "complaint"),
    [
        (X.astype(np.float64), "another type"),
        (X[:1], r"shape \[1, 3\]"),
        (np.asfortranarray(X), r"strides \[1, 2\]"),
        (X.tolist(), "list that cannot be shared"),
    ],
)
def test_refuses_arrays_that_it_would_have_to_copy(x, complaint):
    layer = Layer()
    with pytest.raises(tenon.Error, match=complaint):
        layer.code.execute({layer.x: x, layer.w: W})


def test_refuses_a_read_only_output():
    layer, y = Layer(), np.zeros((2, 2), np.float32)
    y.flags.writeable = False
    with pytest.raises(tenon.Error, match="cannot be written"):
        layer.code.execute({layer.x: X, layer.w: W, layer.y: y})


def test_names_a_bad_attribute():
    with pytest.raises(tenon.Error, match="attribute axis cannot be 'last'"):
        tenon.Op(0, OpKind.SoftMax, attributes={"axis": "last"})


def test_json_and_explain(tmp_path):
    graph = Layer().graph
    tenon.save_json(graph, tmp_path / "layer.json")
    loaded = tenon.load_json(tmp_path / "layer.json")
    assert tenon.to_json(loaded) == tenon.to_json(graph)
    assert loaded.ops[0].attributes["transpose_b"] is True
    assert "matmul" in tenon.explain(loaded, tenon.Policy.debug, tenon.Options("disable=swish"))


def test_releases_the_gil():
    builder = tenon.Builder()
    x = builder.input(DataType.f32, [1024, 1024])
    builder.matmul(x, x)
    code = tenon.partition(builder.finish())[0].compile()
    data, steps = np.ones(x.shape, np.float32), []

    def work():
        steps.append("started")
        for _ in range(10):
            code.execute({x: data})
        steps.append("finished")

    # With so long a turn, the threads swap only where one lets go.
    turn = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        steps.append("meanwhile")
        worker.join()
    finally:
        sys.setswitchinterval(turn)
    assert steps == ["started", "meanwhile", "finished"]


@pytest.mark.parametrize("modules", ["tenon, torch", "torch, tenon"])
def test_shares_one_openmp_runtime_and_keeps_its_onednn_private(modules):
    script = f"""if True:
        import ctypes, re, {modules}
        runtimes = set(re.findall(r"/lib[gi]?omp5?[.].*", open("/proc/self/maps").read()))
        print(len(runtimes), hasattr(ctypes.CDLL(None), "dnnl_version"))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False\n"


def test_ranges_become_scales():
    assert tenon.quantization_for(-2, 508, DataType.u8, symmetric=False) == (2, 1)
    assert tenon.accumulator_range(0.5, 0.25) == (-(2**28), 2**28)
