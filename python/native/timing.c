/* Events, profiles, and the account of what was launched. */
#include "binding.h"

static void release_event(qn_array handle)
{
    qn_event_free(QP_AS(qn_event, handle));
}

static PyObject *create_event(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    int is_open;
    if (!PyArg_ParseTuple(args, "O!p", qp_device_type, &device, &is_open) || !qp_enter(device))
        return NULL;
    const qn_event made =
        qn_event_keep(is_open ? qn_event_begin(device->ctx) : qn_event_mark(device->ctx));
    return qp_leave_with(
        device, qp_handle_new(qp_handle_type, device, QP_AS(qn_array, made), release_event));
}

static PyObject *answer(qn_event event, const char *request)
{
    if (strcmp(request, "ms") == 0)
        return PyFloat_FromDouble(qn_event_ms(event));
    if (strcmp(request, "is_done") == 0)
        return PyBool_FromLong(qn_event_is_done(event));
    if (strcmp(request, "end") == 0)
        qn_event_end(event);
    else
        qn_event_wait(event);
    Py_RETURN_NONE;
}

static PyObject *ask_event(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    const char *request;
    if (!PyArg_ParseTuple(args, "O!s", qp_handle_type, &self, &request) || !qp_enter(self->device))
        return NULL;
    return qp_leave_with(self->device, answer(QP_AS(qn_event, self->handle), request));
}

static PyObject *end_profile(qn_context *ctx)
{
    const char *table = qn_profile_end(ctx);
    PyObject *rows = PyList_New(0);
    qn_profile_row row = {.size = sizeof row};
    for (size_t i = 0; rows && qn_profile_describe(ctx, i, &row); i++)
        qp_append(&rows, Py_BuildValue("NIKKd", qp_text(row.name), (unsigned)row.program,
                                       (unsigned long long)row.calls, (unsigned long long)row.bytes,
                                       row.ms));
    return Py_BuildValue("NN", qp_text(table), rows);
}

static PyObject *end_explanation(qn_context *ctx)
{
    const char *text = qn_explain_end(ctx), *graph = qn_explain_graph(ctx);
    return Py_BuildValue("NN", qp_text(text), qp_text(graph));
}

/* Takes a device, and whether to begin. The end gives what was recorded. */
static PyObject *record(PyObject *args, void (*begin)(qn_context *), PyObject *(*end)(qn_context *))
{
    qp_device *device;
    int begins;
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!p", qp_device_type, &device, &begins) ||
        !qp_begin(device, &scope))
        return NULL;
    if (begins)
        begin(device->ctx);
    return qp_end(device, scope, begins ? Py_NewRef(Py_None) : end(device->ctx));
}

static PyObject *profile(PyObject *Py_UNUSED(module), PyObject *args)
{
    return record(args, qn_profile_begin, end_profile);
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *args)
{
    return record(args, qn_explain_begin, end_explanation);
}

bool qp_add_timing(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"create_event", create_event, METH_VARARGS},
                                      {"ask_event", ask_event, METH_VARARGS},
                                      {"profile", profile, METH_VARARGS},
                                      {"explain", explain, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
