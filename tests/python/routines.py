"""Routines whose body is a Python function of handles, or statements in the formulas' language."""

import ctypes as c

from binding import Array, declare, lib

BODY = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Array), c.POINTER(Array), c.c_void_p)
declare("qn_eval", Array, Array)
declare("qn_free", None, Array)
declare("qn_compile", Array, c.c_void_p, BODY, c.c_size_t, c.c_size_t, c.c_void_p)
declare("qn_routine_repeat", c.c_int, Array, c.c_int64, c.c_void_p, c.c_void_p)
declare("qn_routine_until", c.c_int, Array, c.c_int64, c.c_void_p, c.c_void_p, c.c_void_p)


class Routine:
    """`function` takes the inputs' handles and gives a list of `output_count` handles."""

    def __init__(self, q, function, input_count, output_count):
        def body(_context, inputs, outputs, _user):
            try:
                for i, output in enumerate(function(*inputs[:input_count])):
                    outputs[i] = output
            except Exception as error:
                self.error = error

        self.q, self.output_count, self.body, self.error = q, output_count, BODY(body), None
        self.handle = q.check(lib.qn_compile(q.pointer, self.body, input_count, output_count, None))

    def checked(self, outputs):
        if self.error:
            lib.qn_error_clear(self.q.pointer)
            raise self.error
        return self.q.check(list(outputs))

    def repeat(self, count, inputs):
        outputs = (Array * self.output_count)()
        lib.qn_routine_repeat(self.handle, count, (Array * len(inputs))(*inputs), outputs)
        return self.checked(outputs)

    def until(self, most, inputs):
        outputs, steps = (Array * self.output_count)(), c.c_int64()
        lib.qn_routine_until(
            self.handle, most, (Array * len(inputs))(*inputs), outputs, c.byref(steps)
        )
        return self.checked(outputs), steps.value


def statements(step):
    """Pairs of a name and its formula, from "a = ...; b = ..."."""
    lines = step.replace("\n", ";").split(";")
    return [tuple(part.strip() for part in line.split("=", 1)) for line in lines]


def step_function(q, step, names, outputs):
    def function(*inputs):
        values = dict(zip(names, inputs))
        for name, formula in statements(step):
            values[name] = q.lazy(formula, **values)
        return [values[name] for name in outputs]

    return function


def compile_step(q, step, names, outputs):
    return Routine(q, step_function(q, step, names, outputs), len(names), len(outputs))
