"""Runs TensorFlow Lite models in Quern and in LiteRT."""

import ctypes as c

import numpy as np
import pytest
from binding import Array, Shape, declare, lib

litert = pytest.importorskip("ai_edge_litert.interpreter", reason="LiteRT is not installed")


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
