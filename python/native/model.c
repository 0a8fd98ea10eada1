/* TensorFlow Lite models. */
#include "binding.h"

static void release_model(qn_array handle)
{
    qn_model_free(QP_AS(qn_model, handle));
}

static PyObject *list_of_floats(const float *values, int count)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < count; i++)
        qp_append(&list, PyFloat_FromDouble(values[i]));
    return list;
}

static PyObject *tensors_of(qn_model model, size_t count,
                            qn_status (*describe)(qn_model, size_t, qn_tensor_info *))
{
    PyObject *list = PyList_New(0);
    qn_tensor_info info = {.size = sizeof info};
    for (size_t i = 0; list && i < count && describe(model, i, &info) == QN_OK; i++)
        qp_append(&list, Py_BuildValue("NNOdLiNN", qp_text(info.name),
                                       qp_tuple_of_integers(info.shape.dims, info.shape.rank),
                                       PyTuple_GetItem(qp_hook.dtypes, info.dtype), info.scale,
                                       (long long)info.zero_point, (int)info.role,
                                       list_of_floats(info.mean, info.normalization_count),
                                       list_of_floats(info.std, info.normalization_count)));
    return list;
}

/* Gives (handle, inputs, outputs). */
static PyObject *wrap_model(qp_device *device, qn_model model)
{
    PyObject *handle =
        qp_handle_new(qp_handle_type, device, QP_AS(qn_array, qn_model_keep(model)), release_model);
    if (!handle)
        return NULL;
    return Py_BuildValue("NNN", handle,
                         tensors_of(model, qn_model_input_count(model), qn_model_input_info),
                         tensors_of(model, qn_model_output_count(model), qn_model_output_info));
}

/* The bytes are a path, or the file's contents. */
static PyObject *load_model(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    PyObject *source;
    int is_path;
    char *data;
    Py_ssize_t bytes = 0;
    if (!PyArg_ParseTuple(args, "O!Sp", qp_device_type, &device, &source, &is_path) ||
        PyBytes_AsStringAndSize(source, &data, is_path ? NULL : &bytes) < 0 || !qp_enter(device))
        return NULL;
    const qn_model model = is_path ? qn_model_load(device->ctx, data)
                                   : qn_model_from_memory(device->ctx, data, (size_t)bytes);
    return qp_leave_with(device, wrap_model(device, model));
}

static PyObject *model_labels(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!", qp_handle_type, &self) || !qp_begin(self->device, &scope))
        return NULL;
    return qp_end(self->device, scope, qp_text(qn_model_labels(QP_AS(qn_model, self->handle))));
}

static PyObject *run_model(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    PyObject *tuple, *results = NULL;
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!O!", qp_handle_type, &self, &PyTuple_Type, &tuple) ||
        !qp_begin(self->device, &scope))
        return NULL;
    const qn_model model = QP_AS(qn_model, self->handle);
    const size_t given = (size_t)PyTuple_Size(tuple), count = qn_model_output_count(model);
    qn_array *arrays = qp_operands(self->device, tuple, count);
    if (arrays && qn_model_run(model, arrays, given, arrays + given, count) == QN_OK)
        results = qp_wrap_aliases(self->device, arrays + given, count);
    PyMem_Free(arrays);
    return qp_end(self->device, scope, results);
}

bool qp_add_models(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"load_model", load_model, METH_VARARGS},
                                      {"model_labels", model_labels, METH_VARARGS},
                                      {"run_model", run_model, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
