/* a[key] and a[key] = value. */
#include "binding.h"

enum { MOST_ITEMS = 2 * QN_MAX_RANK + 1 };

typedef struct subscript {
    qn_at items[MOST_ITEMS];
    size_t count;
    PyObject *converted; /* a reference to what holds the key, if the hook has made one */
    bool has_ellipsis, has_mask, has_array, is_gathered;
} subscript;

/* Python turns a bound of None into the largest or the least integer, which the library clips. The
 * least of 64 bits must not be taken for QN_NONE. */
static qn_at slice_of(PyObject *slice)
{
    Py_ssize_t start = 0, stop = 0, step = 1;
    PySlice_Unpack(slice, &start, &stop, &step);
    return qn_at_slice(start + (start == PY_SSIZE_T_MIN), stop + (stop == PY_SSIZE_T_MIN), step);
}

/* False, with no exception, for an item that the hook must convert first. */
static bool read_item(qp_device *device, PyObject *item, subscript *s)
{
    qn_at *at = &s->items[s->count++];
    if (PyLong_CheckExact(item)) {
        *at = qn_at_integer(PyNumber_AsSsize_t(item, PyExc_IndexError));
    } else if (PySlice_Check(item)) {
        *at = slice_of(item);
    } else if (item == Py_None) {
        *at = qn_at_new_axis();
    } else if (item == Py_Ellipsis) {
        *at = qn_at_ellipsis();
        s->has_ellipsis = true;
    } else if (qp_is_array(item)) {
        *at = qn_at_array(qp_unwrap(device, item));
        const char kind = qn_dtype_kind(qn_dtype_of(at->array));
        s->has_array = true;
        s->has_mask |= kind == 'b';
        if (!s->converted && kind != 'b' && (kind == 'f' || kind == 'c' || !qn_ndim(at->array)))
            return false;
    } else {
        return false;
    }
    return !PyErr_Occurred();
}

static bool read_items(qp_device *device, PyObject *key, subscript *s)
{
    s->count = 0;
    s->has_ellipsis = s->has_mask = s->has_array = false;
    if (!PyTuple_Check(key))
        return read_item(device, key, s);
    const Py_ssize_t count = PyTuple_Size(key);
    if (count > MOST_ITEMS) {
        PyErr_Format(PyExc_IndexError, "too many indices: %zd", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_item(device, PyTuple_GetItem(key, i), s))
            return false;
    return true;
}

static bool read_key(PyObject *self, PyObject *key, subscript *s)
{
    qp_device *device = qp_device_of(self);
    s->converted = NULL;
    s->is_gathered = false;
    if (read_items(device, key, s))
        return true;
    if (PyErr_Occurred() || qn_error(device->ctx))
        return false;
    s->converted = PyObject_CallFunctionObjArgs(qp_hook.subscript, self, key, NULL);
    if (!s->converted)
        return false;
    s->is_gathered = PyTuple_GetItem(s->converted, 1) == Py_True;
    return read_items(device, PyTuple_GetItem(s->converted, 0), s);
}

static qn_array replaced(qn_array old, qn_array result)
{
    qn_free(old);
    return result;
}

static PyObject *pick(PyObject *self, const subscript *s)
{
    qp_device *device = qp_device_of(self);
    qn_array result = qn_subscript(qp_unwrap(device, self), s->items, s->count);
    /* NumPy gives one element as a scalar, which a later write to the array does not change. */
    if (!s->has_array && !s->has_ellipsis && qn_ndim(result) == 0)
        result = replaced(result, qn_copy(result));
    /* Such a view cannot be written, nor can the views of it. */
    else if (s->is_gathered)
        result = replaced(result, qn_broadcast_to(result, qn_shape_of(result)));
    qp_array *array = (qp_array *)qp_wrap(device, result);
    if (array) {
        array->is_container = s->has_ellipsis;
        array->is_selection = s->has_mask;
        array->is_gathered = s->is_gathered;
    }
    return (PyObject *)array;
}

static PyObject *get_item(PyObject *self, PyObject *key)
{
    qp_device *device = qp_device_of(self);
    if (!qp_enter(device))
        return NULL;
    subscript s;
    PyObject *result = read_key(self, key, &s) ? pick(self, &s) : NULL;
    Py_XDECREF(s.converted);
    return qp_leave_with(device, result);
}

/* A list takes the target's type, so that a number which does not fit that is an error. */
static qn_array value_for(PyObject *target, PyObject *value)
{
    qp_device *device = qp_device_of(target);
    if (!PyList_Check(value) && !PyTuple_Check(value))
        return qp_operand(device, value);
    PyObject *array = PyObject_CallFunctionObjArgs(qp_hook.operand, value, device, target, NULL);
    const qn_array handle = array ? qp_operand(device, array) : (qn_array){device->ctx};
    Py_XDECREF(array);
    return handle;
}

static int set_item(PyObject *self, PyObject *key, PyObject *value)
{
    qp_device *device = qp_device_of(self);
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "elements of an array cannot be deleted");
        return -1;
    }
    if (!qp_check_writable((qp_array *)self) || !qp_enter(device))
        return -1;
    subscript s;
    if (read_key(self, key, &s)) {
        const qn_array given = value_for(self, value);
        if (given.generation)
            qn_assign_subscript(((qp_handle *)self)->handle, s.items, s.count, given);
        qn_free(given);
    }
    Py_XDECREF(s.converted);
    return qp_leave(device) ? 0 : -1;
}

const PyType_Slot qp_subscript_slots[] = {
    {Py_mp_subscript, get_item}, {Py_mp_ass_subscript, set_item}, {0}};
