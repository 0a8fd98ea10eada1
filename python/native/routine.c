/* Routines whose body is a Python function from a tuple of arrays to a tuple of arrays. */
#include "binding.h"

typedef struct body {
    qp_device *device; /* its context owns this */
    PyObject *function;
    size_t input_count, output_count;
} body;

typedef struct routine {
    qp_handle base;
    size_t input_count, output_count;
} routine;

/* A body may give fewer results than there are outputs. A weak scalar, which costs the device
 * nothing, fills each of the others. */
static void set_outputs(const body *self, PyObject *results, qn_array *outputs)
{
    const Py_ssize_t count = PyTuple_Size(results);
    for (size_t i = 0; i < self->output_count && !PyErr_Occurred(); i++)
        outputs[i] = (Py_ssize_t)i < count
                         ? qp_operand(self->device, PyTuple_GetItem(results, (Py_ssize_t)i))
                         : qn_scalar_bool(self->device->ctx, false);
}

static void call_body(qn_context *Py_UNUSED(ctx), const qn_array *inputs, qn_array *outputs,
                      void *user)
{
    const body *self = user;
    PyObject *arrays = qp_wrap_aliases(self->device, inputs, self->input_count);
    self->device->bodies++;
    PyObject *results = arrays ? PyObject_CallFunctionObjArgs(self->function, arrays, NULL) : NULL;
    self->device->bodies--;
    if (results)
        set_outputs(self, results, outputs);
    Py_XDECREF(results);
    Py_XDECREF(arrays);
    qp_end_callback(self->device);
}

static void release_body(void *user)
{
    body *self = user;
    qp_discard_later(self->device, self->function);
    PyMem_Free(self);
}

static void release_routine(qn_array handle)
{
    qn_routine_free(QP_AS(qn_routine, handle));
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    qp_device *device;
    PyObject *function;
    Py_ssize_t inputs, outputs;
    if (!PyArg_ParseTuple(args, "O!Onn", qp_device_type, &device, &function, &inputs, &outputs) ||
        !qp_enter(device))
        return NULL;
    body *user = PyMem_Malloc(sizeof *user);
    if (!user)
        return qp_leave_with(device, PyErr_NoMemory());
    *user = (body){device, Py_NewRef(function), (size_t)inputs, (size_t)outputs};
    const qn_routine made =
        qn_routine_keep(qn_compile(device->ctx, call_body, (size_t)inputs, (size_t)outputs, user));
    if (qn_routine_on_release(made, release_body) != QN_OK)
        release_body(user);
    routine *self = (routine *)qp_handle_new(type, device, QP_AS(qn_array, made), release_routine);
    if (self) {
        self->input_count = (size_t)inputs;
        self->output_count = (size_t)outputs;
    }
    return qp_leave_with(device, (PyObject *)self);
}

static PyObject *run_steps(const routine *self, PyObject *given, int64_t most_steps, bool until)
{
    const qn_routine handle = QP_AS(qn_routine, self->base.handle);
    qn_array *inputs = qp_operands(self->base.device, given, self->output_count);
    if (!inputs)
        return NULL;
    qn_array *outputs = inputs + self->input_count;
    int64_t steps = most_steps;
    const qn_status status = until ? qn_routine_until(handle, most_steps, inputs, outputs, &steps)
                             : steps == 1 ? qn_routine_run(handle, inputs, outputs)
                                          : qn_routine_repeat(handle, steps, inputs, outputs);
    PyObject *results =
        status ? NULL : qp_wrap_aliases(self->base.device, outputs, self->output_count);
    PyMem_Free(inputs);
    return results ? Py_BuildValue("NL", results, (long long)steps) : NULL;
}

static PyObject *run(PyObject *object, PyObject *args)
{
    const routine *self = (routine *)object;
    qp_device *device = self->base.device;
    PyObject *inputs;
    long long steps;
    int until;
    if (!PyArg_ParseTuple(args, "O!Lp", &PyTuple_Type, &inputs, &steps, &until))
        return NULL;
    if ((size_t)PyTuple_Size(inputs) != self->input_count)
        return PyErr_Format(PyExc_TypeError, "the routine takes %zu inputs", self->input_count);
    if (!qp_enter(device))
        return NULL;
    const qn_scope scope = qn_scope_begin(device->ctx);
    PyObject *results = run_steps(self, inputs, steps, until);
    qn_scope_end(scope);
    return qp_leave_with(device, results);
}

bool qp_add_routines(PyObject *module)
{
    static PyMethodDef METHODS[] = {{"run", run, METH_VARARGS}, {NULL}};
    static PyType_Slot SLOTS[] = {{Py_tp_new, create}, {Py_tp_methods, METHODS}, {0}};
    static PyType_Spec SPEC = {"quern._core.Routine", sizeof(routine), 0, 0, SLOTS};
    return qp_add_type(module, &SPEC, qp_handle_type) != NULL;
}
