/* The minimiser, over a routine whose body is a Python function. */
#include "binding.h"

typedef struct observer {
    qp_device *device;
    PyObject *function;
} observer;

static PyObject *numbers_of(const qn_minimize_result *result)
{
    return Py_BuildValue("ddLL", result->loss, result->max_gradient, (long long)result->iterations,
                         (long long)result->evaluations);
}

static bool report(const qn_minimize_result *so_far, void *user)
{
    const observer *self = user;
    PyObject *answer = PyObject_CallFunction(self->function, "(N)", numbers_of(so_far));
    const bool goes_on = answer == Py_True;
    Py_XDECREF(answer);
    qp_end_callback(self->device);
    return goes_on;
}

static bool read_options(PyObject *tuple, qn_minimize_options *options)
{
    int method, history;
    long long most;
    if (!PyArg_ParseTuple(tuple, "iiLddddd", &method, &history, &most, &options->tolerance,
                          &options->loss_tolerance, &options->learning_rate, &options->beta1,
                          &options->beta2))
        return false;
    options->method = (qn_minimize_method)method;
    options->history = history;
    options->max_iterations = most;
    return true;
}

/* The tuple has all the routine's inputs, of which the first `count` are the variables. Gives
 * (variables, reason, numbers). */
static PyObject *minimize(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *loss;
    PyObject *tuple, *settings, *progress, *found = NULL;
    Py_ssize_t count;
    qn_minimize_options options = {.size = sizeof options};
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!O!nO!O", qp_handle_type, &loss, &PyTuple_Type, &tuple, &count,
                          &PyTuple_Type, &settings, &progress) ||
        !read_options(settings, &options) || !qp_begin(loss->device, &scope))
        return NULL;
    observer user = {loss->device, progress};
    options.progress = progress == Py_None ? NULL : report;
    options.progress_user = &user;
    qn_minimize_result result = {.size = sizeof result};
    qn_array *arrays = qp_operands(loss->device, tuple, 0);
    if (arrays && qn_minimize(QP_AS(qn_routine, loss->handle), arrays, (size_t)count, arrays,
                              &options, &result) == QN_OK)
        found = Py_BuildValue("NsN", qp_wrap_aliases(loss->device, arrays, (size_t)count),
                              qn_minimize_reason_name(result.reason), numbers_of(&result));
    PyMem_Free(arrays);
    return qp_end(loss->device, scope, found);
}

bool qp_add_minimizer(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"minimize", minimize, METH_VARARGS}, {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
