"""Writes tiny TensorFlow Lite models, and runs them in Quern and in LiteRT."""

import ctypes as c

import numpy as np
import pytest
from binding import Array, Shape, declare, lib

schema = pytest.importorskip("ai_edge_litert.schema_py_generated", reason="LiteRT is not installed")
litert = pytest.importorskip("ai_edge_litert.interpreter")
flatbuffers = pytest.importorskip("flatbuffers")


class TensorInfo(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("dtype", c.c_int),
        ("role", c.c_int),
        ("shape", Shape),
        ("scale", c.c_double),
        ("zero_point", c.c_int64),
        ("normalization_count", c.c_int32),
        ("mean", c.c_float * 4),
        ("std", c.c_float * 4),
    ]


declare("qn_model_from_memory", Array, c.c_void_p, c.c_char_p, c.c_size_t)
declare("qn_model_output_count", c.c_size_t, Array)
declare("qn_model_input_info", c.c_int, Array, c.c_size_t, c.c_void_p)
declare("qn_model_output_info", c.c_int, Array, c.c_size_t, c.c_void_p)
declare("qn_model_labels", c.c_char_p, Array)
declare("qn_model_free", None, Array)
declare("qn_model_run", c.c_int, Array, c.c_void_p, c.c_size_t, c.c_void_p, c.c_size_t)


def load(q, contents):
    return q.check(lib.qn_model_from_memory(q.pointer, contents, len(contents)))


def describe(q, function, model, index):
    info = TensorInfo(c.sizeof(TensorInfo))
    function(model, index, c.byref(info))
    return q.check(info)


def run(q, model, inputs):
    arrays = (Array * len(inputs))(*map(q.upload, inputs))
    results = (Array * lib.qn_model_output_count(model))()
    q.check(lib.qn_model_run(model, arrays, len(arrays), results, len(results)))
    return [q.download(result) for result in results]


def in_quern(q, contents, inputs):
    scope = lib.qn_scope_begin(q.pointer)
    try:
        return run(q, load(q, contents), inputs)
    finally:
        lib.qn_scope_end(scope)


def in_litert(contents, inputs):
    interpreter = litert.Interpreter(
        model_content=contents, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def filled(record, **fields):
    for name, value in fields.items():
        assert hasattr(record, name), name
        setattr(record, name, value)
    return record


class Writer:
    """A model under construction, whose tensors hold `dtype` unless they say otherwise. Inputs,
    weights and scales are random. Each operation's results are outputs of the model."""

    def __init__(self, dtype="float32", seed=0):
        self.dtype, self.rng = np.dtype(dtype), np.random.default_rng(seed)
        self.graph = filled(schema.SubGraphT(), tensors=[], inputs=[], outputs=[], operators=[])
        self.model = filled(schema.ModelT(), version=3, subgraphs=[self.graph])
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.inputs = []

    def noise(self, shape, dtype):
        if np.dtype(dtype).kind == "f":
            return self.rng.normal(0, 2, shape).astype(dtype)
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def steps(self, scale=0.03, dtype=None):
        """A scale near the given one, and a zero point."""
        middle = 128 * (np.dtype(dtype or self.dtype) == np.uint8)
        return scale * self.rng.uniform(0.7, 1.4), middle + int(self.rng.integers(-30, 30))

    def tensor(self, shape=(), dtype=None, steps=None, values=None, axis=0):
        dtype = np.dtype(dtype or self.dtype)
        tensor = filled(schema.TensorT(), shape=list(shape), name=f"t{len(self.graph.tensors)}")
        tensor.type = getattr(schema.TensorType, dtype.name.upper())
        if dtype.itemsize == 1 or (steps and dtype == np.int32):
            scales, zero_point = steps or self.steps(dtype=dtype)
            scales = np.atleast_1d(scales).astype(np.float32)
            tensor.quantization = filled(
                schema.QuantizationParametersT(),
                scale=scales,
                zeroPoint=[zero_point] * len(scales),
                quantizedDimension=axis,
            )
        if values is not None:
            tensor.buffer = len(self.model.buffers)
            data = np.frombuffer(np.asarray(values, dtype).tobytes(), np.uint8)
            self.model.buffers.append(filled(schema.BufferT(), data=data))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def steps_of(self, tensor):
        found = self.graph.tensors[tensor].quantization
        return found and (found.scale, found.zeroPoint[0])

    def input(self, *shape, dtype=None, steps=None, values=None):
        dtype = dtype or self.dtype
        values = self.noise(shape, dtype) if values is None else np.asarray(values, dtype)
        self.inputs.append(values.reshape(shape))
        self.graph.inputs.append(self.tensor(shape, dtype, steps))
        return self.graph.inputs[-1]

    def constant(self, *shape, dtype=None, steps=None, axis=0):
        return self.tensor(shape, dtype, steps, self.noise(shape, dtype or self.dtype), axis)

    def integers(self, values):
        return self.tensor(np.shape(values), "int32", values=values)

    def like(self, tensor):
        """A result with the scale and zero point of `tensor`."""
        return self.tensor(steps=self.steps_of(tensor))

    def weights(self, x, shape, axis=0):
        """Weights and a bias for the input `x`: int8 has a scale for each channel."""
        channels = shape[axis]
        if self.dtype == np.float32:
            return self.constant(*shape), self.constant(channels)
        steps = self.steps(0.01)
        if self.dtype == np.int8:
            steps = self.rng.uniform(0.005, 0.02, channels), 0
        weights = self.constant(*shape, steps=steps, axis=axis)
        scales = self.steps_of(x)[0] * self.steps_of(weights)[0]
        bias = self.rng.integers(-9999, 9999, channels)
        return weights, self.tensor([channels], "int32", (scales, 0), bias)

    def add(self, name, inputs, results=None, options=None, custom=None, **fields):
        """Adds an operation, and gives its first result."""
        results = np.atleast_1d(self.tensor() if results is None else results).tolist()
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code = filled(schema.OperatorCodeT(), builtinCode=number, customCode=name)
        code.deprecatedBuiltinCode = min(number, 127)
        operation = filled(schema.OperatorT(), inputs=list(inputs), outputs=results)
        operation.opcodeIndex = len(self.model.operatorCodes)
        if options:
            operation.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operation.builtinOptions = filled(getattr(schema, f"{options}OptionsT")(), **fields)
        if custom:
            operation.customOptions = list(custom)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operation)
        self.graph.outputs += results
        return results[0]

    def contents(self):
        return packed(self.model)


def assert_matches(found, expected, steps=0):
    """Integers are exact, or within `steps`; floats are within 1e-5 of the largest."""
    assert len(found) == len(expected)
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        assert ours.shape == theirs.shape, f"output {number}"
        assert ours.dtype == theirs.dtype or (ours.dtype, theirs.dtype) == ("int32", "int64")
        error = 1e-5 * np.abs(theirs).max() if theirs.dtype.kind == "f" else steps
        np.testing.assert_allclose(ours.astype(float), theirs, 0, error, err_msg=f"output {number}")


def check(q, writer, steps=0):
    contents = writer.contents()
    assert_matches(in_quern(q, contents, writer.inputs), in_litert(contents, writer.inputs), steps)
