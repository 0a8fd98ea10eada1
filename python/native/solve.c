/* Solvers, with operators, preconditioners and progress functions written in Python. */
#include "binding.h"

/* Python's functions for one call of a solver. The history of its result may share them. */
typedef struct callbacks {
    qp_device *device;
    PyObject *functions; /* a tuple in the order below, with None for any that is absent */
    size_t references;
} callbacks;

enum { APPLY, ADJOINT, PRECONDITION, PROGRESS };

static void retain(void *user)
{
    ((callbacks *)user)->references++;
}

static void release(void *user)
{
    callbacks *self = user;
    if (--self->references)
        return;
    qp_discard_later(self->device, self->functions);
    PyMem_Free(self);
}

static bool has(const callbacks *self, int which)
{
    return PyTuple_GetItem(self->functions, which) != Py_None;
}

static qn_array call_map(const callbacks *self, int which, qn_array x)
{
    qn_array y = {self->device->ctx};
    PyObject *given = PyErr_Occurred() ? NULL : qp_wrap(self->device, qn_alias(x));
    PyObject *result =
        given ? PyObject_CallFunctionObjArgs(PyTuple_GetItem(self->functions, which), given, NULL)
              : NULL;
    if (result)
        y = qp_operand(self->device, result);
    Py_XDECREF(result);
    Py_XDECREF(given);
    qp_end_callback(self->device);
    return y;
}

static qn_array apply(qn_array x, void *user)
{
    return call_map(user, APPLY, x);
}

static qn_array adjoint(qn_array x, void *user)
{
    return call_map(user, ADJOINT, x);
}

static qn_array precondition(qn_array x, void *user)
{
    return call_map(user, PRECONDITION, x);
}

static bool report(const qn_solve_progress *progress, void *user)
{
    const callbacks *self = user;
    PyObject *x = qp_wrap(self->device, qn_solve_iterate(progress));
    PyObject *answer =
        x ? PyObject_CallFunction(PyTuple_GetItem(self->functions, PROGRESS), "NLd", x,
                                  (long long)progress->iterations, progress->relative_residual)
          : NULL;
    const bool goes_on = answer == Py_True;
    Py_XDECREF(answer);
    qp_end_callback(self->device);
    return goes_on;
}

static PyObject *wrap_result(qp_device *device, qn_array x, const qn_solve_result *result)
{
    PyObject *solution = qp_wrap(device, x);
    if (!solution)
        return NULL;
    const size_t history_bytes = (size_t)(result->iterations + 1) * sizeof(double);
    return Py_BuildValue("NsLNsdy#sIddNs", solution, qn_solve_reason_name(result->reason),
                         (long long)result->iterations, PyBool_FromLong(result->converged),
                         qn_solve_method_name(result->method), result->relative_residual,
                         (const char *)result->history, (Py_ssize_t)history_bytes,
                         qn_preconditioner_name(result->preconditioner), (unsigned)result->scaling,
                         result->condition, result->error_bound,
                         PyBool_FromLong(result->ill_conditioned), result->tried);
}

static bool read_options(PyObject *tuple, qn_solve_options *options)
{
    const char *method;
    long long most, restart, interval;
    if (!PyArg_ParseTuple(tuple, "sIdLO&ddLLO&", &method, &options->flags, &options->tolerance,
                          &most, qp_read_handle, &options->guess, &options->relaxation,
                          &options->damping, &restart, &interval, qp_read_handle,
                          &options->preconditioner))
        return false;
    options->method = qn_solve_method_from_name(method);
    options->max_iterations = most;
    options->restart = restart;
    options->progress_interval = interval;
    return true;
}

static bool read_operator(PyObject *tuple, qn_linear_operator *a)
{
    const char *dtype;
    long long rows, columns;
    if (!PyArg_ParseTuple(tuple, "(LL)sO&O&", &rows, &columns, &dtype, qp_read_handle, &a->diagonal,
                          qp_read_handle, &a->approximation))
        return false;
    a->rows = rows;
    a->columns = columns;
    a->dtype = qn_dtype_from_name(dtype);
    return true;
}

/* `a` is an Array, or the tuple that describes an operator. */
static PyObject *solve_with(callbacks *user, PyObject *a, qn_array b, qn_solve_options *options)
{
    options->precondition = has(user, PRECONDITION) ? precondition : NULL;
    options->progress = has(user, PROGRESS) ? report : NULL;
    options->precondition_user = options->progress_user = user;
    qn_solve_result result = {.size = sizeof result};
    if (qp_is_array(a)) {
        const qn_array x = qn_solve(qp_unwrap(user->device, a), b, options, &result);
        return wrap_result(user->device, x, &result);
    }
    qn_linear_operator map = {.size = sizeof map,
                              .apply = apply,
                              .adjoint = has(user, ADJOINT) ? adjoint : NULL,
                              .user = user,
                              .retain = retain,
                              .release = release};
    if (!read_operator(a, &map))
        return NULL;
    return wrap_result(user->device, qn_solve_operator(&map, b, options, &result), &result);
}

static PyObject *solve(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *a, *settings, *functions, *result = NULL;
    qp_handle *b;
    qn_solve_options options = {.size = sizeof options};
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "OO!O!O!", &a, qp_array_type, &b, &PyTuple_Type, &settings,
                          &PyTuple_Type, &functions) ||
        !read_options(settings, &options) || !qp_begin(b->device, &scope))
        return NULL;
    callbacks *user = PyMem_Malloc(sizeof *user);
    if (user) {
        *user = (callbacks){b->device, Py_NewRef(functions), 1};
        result = solve_with(user, a, b->handle, &options);
        release(user);
    } else {
        PyErr_NoMemory();
    }
    return qp_end(b->device, scope, result);
}

static void release_preconditioner(qn_array handle)
{
    qn_preconditioner_free(QP_AS(qn_preconditioner, handle));
}

/* Gives (handle, levels, entries, shift). */
static PyObject *create_preconditioner(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *a;
    unsigned kind;
    qn_preconditioner_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O!IO&", qp_array_type, &a, &kind, qp_read_handle,
                          &options.near_null) ||
        !qp_enter(a->device))
        return NULL;
    const qn_preconditioner made =
        qn_preconditioner_keep(qn_preconditioner_create(a->handle, (qn_solve_flags)kind, &options));
    qn_preconditioner_info info = {.size = sizeof info};
    qn_preconditioner_describe(made, &info);
    PyObject *handle =
        qp_handle_new(qp_handle_type, a->device, QP_AS(qn_array, made), release_preconditioner);
    PyObject *result = handle ? Py_BuildValue("NiLd", handle, (int)info.levels,
                                              (long long)info.entries, info.shift)
                              : NULL;
    return qp_leave_with(a->device, result);
}

static PyObject *apply_preconditioner(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    PyObject *r;
    if (!PyArg_ParseTuple(args, "O!O", qp_handle_type, &self, &r) || !qp_enter(self->device))
        return NULL;
    const qn_array x =
        qn_preconditioner_apply(QP_AS(qn_preconditioner, self->handle), qp_unwrap(self->device, r));
    return qp_leave_with(self->device, qp_wrap(self->device, x));
}

bool qp_add_solvers(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {
        {"solve", solve, METH_VARARGS},
        {"create_preconditioner", create_preconditioner, METH_VARARGS},
        {"apply_preconditioner", apply_preconditioner, METH_VARARGS},
        {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
