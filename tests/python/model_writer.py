"""Writes tiny TensorFlow Lite models with LiteRT's schema."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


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


def metadata(mean, std, labels_name):
    """TensorFlow Lite's metadata, of which LiteRT has no schema: tables are given by field."""
    b = flatbuffers.Builder()

    def table(offsets, byte_field=None, byte=0):
        b.StartObject(8)
        for field, offset in offsets.items():
            b.PrependUOffsetTRelativeSlot(field, offset, 0)
        if byte:
            b.PrependUint8Slot(byte_field, byte, 0)
        return b.EndObject()

    def only(item):
        b.StartVector(4, 1, 4)
        b.PrependUOffsetTRelative(item)
        return b.EndVector()

    options = table({i: b.CreateNumpyVector(np.float32(v)) for i, v in enumerate([mean, std])})
    pixels = table({4: only(table({1: options}, 0, 1))})
    scores = table({6: only(table({0: b.CreateString(labels_name)}, 2, 2))})
    b.Finish(table({3: only(table({2: only(pixels), 3: only(scores)}))}), b"M001")
    return np.frombuffer(b.Output(), np.uint8)


def with_metadata(writer, mean, std, labels):
    model = writer.model
    model.metadata = [filled(schema.MetadataT(), name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(filled(schema.BufferT(), data=metadata(mean, std, "names.txt")))
    contents = io.BytesIO(writer.contents())
    with zipfile.ZipFile(contents, "a") as archive:
        archive.writestr(zipfile.ZipInfo("other.txt"), "wrong")
        archive.writestr(zipfile.ZipInfo("names.txt"), labels)
    return contents.getvalue()
