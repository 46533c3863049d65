"""Records what LiteRT's BATCH_MATMUL gives. Needs ai-edge-litert 2.5.1."""

import itertools

import flatbuffers
import numpy as np
import recording
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# The type, scale and zero point of the left side, the right side and the result.
FLOATS = (np.float32, 0, 0)
FORMS = {
    "f32": (FLOATS, FLOATS, FLOATS),
    "s8": ((np.int8, 0.02, 5), (np.int8, 0.01, -3), (np.int8, 0.05, -7)),
    "s16": ((np.int16, 1e-4, 0), (np.int16, 2e-4, 0), (np.int16, 2e-3, 0)),
    "symmetric": (FLOATS, (np.int8, 0.01, 0), FLOATS),
    "asymmetric": (FLOATS, (np.int8, 0.01, 0), FLOATS),
}


def tensor(shape, kind, buffer=0):
    dtype, scale, zero = kind
    described = schema.TensorT()
    described.shape = list(shape)
    described.type = getattr(schema.TensorType, dtype.__name__.upper())
    described.buffer = buffer
    if scale:
        described.quantization = schema.QuantizationParametersT()
        described.quantization.scale = [scale]
        described.quantization.zeroPoint = [zero]
    return described


def model_of(form, left, right, adjoints):
    op = schema.OperatorT()
    op.inputs, op.outputs = [0, 1], [2]
    op.builtinOptionsType = schema.BuiltinOptions.BatchMatMulOptions
    op.builtinOptions = schema.BatchMatMulOptionsT()
    op.builtinOptions.adjX, op.builtinOptions.adjY = adjoints
    op.builtinOptions.asymmetricQuantizeInputs = form == "asymmetric"
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.BATCH_MATMUL
    graph = schema.SubGraphT()
    graph.tensors = list(map(tensor, (left.shape, right.shape, [1]), FORMS[form], (0, 1, 0)))
    graph.inputs, graph.outputs, graph.operators = [0], [2], [op]
    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs = 3, [code], [graph]
    model.buffers = [schema.BufferT(), schema.BufferT()]
    model.buffers[1].data = np.frombuffer(right.tobytes(), np.uint8)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run(form, left, right, adjoints):
    interpreter = Interpreter(
        model_content=model_of(form, left, right, adjoints),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, left)
    interpreter.invoke()
    return interpreter.get_tensor(2)


def sample(random, shape, dtype):
    if dtype == np.float32:
        return random.uniform(-1, 2, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def main():
    random = np.random.default_rng(0)
    cases = {}
    for form, *adjoints in itertools.product(FORMS, (False, True), (False, True)):
        kinds = FORMS[form]
        left = sample(random, (2, 1, 3, 7), kinds[0][0])
        right = sample(random, (2, 7, 4), kinds[1][0])
        left[0, 0, 1] = 0
        left[1, 0, 0] = abs(left[1, 0, 0])
        left, right = (
            np.ascontiguousarray(side.mT if adjoint else side)
            for side, adjoint in zip((left, right), adjoints, strict=True)
        )
        cases[f"{form} {adjoints[0]:d}{adjoints[1]:d}"] = {
            "left": left,
            "right": right,
            "result": run(form, left, right, adjoints),
            "adjoints": adjoints,
            "scales": [float(kind[1]) for kind in kinds],
            "zeros": [kind[2] for kind in kinds],
        }
    recording.save(__file__, cases)


if __name__ == "__main__":
    main()
