/* The base of the Array type: its handle, and what can be asked about it. */
#include "binding.h"

PyTypeObject *qp_array_type;
unsigned long long qp_clock;

PyObject *qp_wrap(qp_device *device, qn_array a)
{
    return qp_handle_new(qp_hook.array_type, device, qn_keep(a), qn_free);
}

PyObject *qp_wrap_aliases(qp_device *device, const qn_array *arrays, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = qp_wrap(device, qn_alias(arrays[i]));
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

bool qp_check_device(qp_device *device, PyObject *array)
{
    if (qp_device_of(array) == device)
        return true;
    PyErr_Format(PyExc_ValueError, "one array is on %R and another on %R; move one with to_device",
                 device, qp_device_of(array));
    return false;
}

qn_array qp_unwrap(qp_device *device, PyObject *array)
{
    if (!qp_is_array(array))
        PyErr_Format(PyExc_TypeError, "a Quern array is needed, not %R", Py_TYPE(array));
    else if (qp_check_device(device, array)) {
        ((qp_array *)array)->is_selection = false;
        return qp_use(array);
    }
    return (qn_array){device->ctx};
}

bool qp_read_shape(PyObject *tuple, qn_shape *shape)
{
    Py_ssize_t rank = PyTuple_Size(tuple);
    if (rank > QN_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes, not %zd", QN_MAX_RANK, rank);
    for (Py_ssize_t i = 0; i < rank && !PyErr_Occurred(); i++)
        shape->dims[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    shape->rank = (int32_t)rank;
    return !PyErr_Occurred();
}

static void destroy(PyObject *object)
{
    Py_XDECREF(((qp_array *)object)->shape);
    ((destructor)PyType_GetSlot(qp_handle_type, Py_tp_dealloc))(object);
}

PyObject *qp_tuple_of_integers(const int64_t *values, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *length = PyLong_FromLongLong(values[i]);
        if (!length || PyTuple_SetItem(tuple, i, length) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_shape(PyObject *object, void *Py_UNUSED(closure))
{
    qp_array *self = (qp_array *)object;
    if (!self->shape && qp_enter(self->base.device)) {
        const qn_shape shape = qn_shape_of(self->base.handle);
        if (qp_leave(self->base.device) && !self->shape)
            self->shape = qp_tuple_of_integers(shape.dims, shape.rank);
    }
    return PyErr_Occurred() ? NULL : Py_XNewRef(self->shape);
}

/* Each of these attributes is one question to the library. */
typedef PyObject *(*question)(qn_array a);

static PyObject *ask(PyObject *object, void *closure)
{
    const qp_handle *self = (qp_handle *)object;
    if (!qp_enter(self->device))
        return NULL;
    return qp_leave_with(self->device, ((question)closure)(self->handle));
}

static PyObject *dtype_of(qn_array a)
{
    return Py_XNewRef(PyTuple_GetItem(qp_hook.dtypes, qn_dtype_of(a)));
}

static PyObject *ndim_of(qn_array a)
{
    return PyLong_FromLong(qn_ndim(a));
}

static PyObject *size_of(qn_array a)
{
    return PyLong_FromLongLong(qn_size(a));
}

static PyObject *is_weak(qn_array a)
{
    return PyBool_FromLong(qn_is_weak(a));
}

static PyObject *is_watched(qn_array a)
{
    return PyBool_FromLong(qn_is_watched(a));
}

static PyObject *is_contiguous(qn_array a)
{
    return PyBool_FromLong(qn_is_contiguous(a));
}

static PyObject *is_sparse(qn_array a)
{
    return PyBool_FromLong(qn_is_sparse(a));
}

static PyObject *get_is_scalar(PyObject *self, void *Py_UNUSED(closure))
{
    qp_device *device = qp_device_of(self);
    return qp_enter(device) ? qp_leave_with(device, PyBool_FromLong(qp_is_scalar(self))) : NULL;
}

static PyObject *get_used_at(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromUnsignedLongLong(((qp_array *)self)->used_at);
}

static PyObject *mark_used(PyObject *Py_UNUSED(module), PyObject *array)
{
    if (qp_is_array(array))
        qp_use(array);
    return Py_NewRef(Py_None);
}

static PyObject *tick(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromUnsignedLongLong(++qp_clock);
}

static PyObject *shares_storage(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *a, *b;
    if (!PyArg_ParseTuple(args, "O!O!", qp_array_type, &a, qp_array_type, &b) ||
        !qp_enter(a->device))
        return NULL;
    return qp_leave_with(a->device, PyBool_FromLong(qn_shares_storage(a->handle, b->handle)));
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    PyObject *tuple;
    if (!PyArg_ParseTuple(args, "O!O!", qp_device_type, &device, &PyTuple_Type, &tuple) ||
        !qp_enter(device))
        return NULL;
    const qn_scope scope = qn_scope_begin(device->ctx);
    qn_array *arrays = qp_operands(device, tuple, 0);
    if (arrays)
        qn_eval_all(arrays, (size_t)PyTuple_Size(tuple));
    PyMem_Free(arrays);
    qn_scope_end(scope);
    return qp_leave_with_none(device);
}

static PyType_Slot *append_slots(PyType_Slot *next, const PyType_Slot *slots)
{
    while (slots->slot)
        *next++ = *slots++;
    return next;
}

bool qp_add_arrays(PyObject *module)
{
    static PyGetSetDef ATTRIBUTES[] = {
        {"shape", get_shape, NULL, "The lengths of the axes."},
        {"dtype", ask, NULL, "The type of the elements, as a NumPy dtype.", dtype_of},
        {"ndim", ask, NULL, "The number of axes.", ndim_of},
        {"size", ask, NULL, "The number of elements.", size_of},
        {"_used_at", get_used_at},
        {"_is_scalar", get_is_scalar},
        {"_is_weak", ask, NULL, NULL, is_weak},
        {"_is_watched", ask, NULL, NULL, is_watched},
        {"_is_contiguous", ask, NULL, NULL, is_contiguous},
        {"_is_sparse", ask, NULL, NULL, is_sparse},
        {NULL}};
    static PyMethodDef FUNCTIONS[] = {{"evaluate", evaluate, METH_VARARGS},
                                      {"shares_storage", shares_storage, METH_VARARGS},
                                      {"mark_used", mark_used, METH_O},
                                      {"tick", tick, METH_NOARGS},
                                      {NULL}};
    PyType_Slot slots[Py_am_send + 1] = {{Py_tp_dealloc, destroy}, {Py_tp_getset, ATTRIBUTES}};
    append_slots(append_slots(slots + 2, qp_operator_slots), qp_subscript_slots);
    PyType_Spec spec = {"quern._core.Array", sizeof(qp_array), 0,
                        Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    qp_array_type = qp_add_type(module, &spec, qp_handle_type);
    return qp_array_type && PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
