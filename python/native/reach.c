/* Tells whether the names that a function under jit has used still hold what they held then. Each
 * call of the function asks this. _reach.py makes the bindings. */
#include "binding.h"

static PyObject *take_step(PyObject *holder, PyObject *is_attribute, PyObject *key)
{
    if (is_attribute != Py_None)
        return (is_attribute == Py_True ? PyObject_GetAttr : PyObject_GetItem)(holder, key);
    const Py_ssize_t length = PyObject_Size(holder);
    return length < 0 ? NULL : PyLong_FromSsize_t(length);
}

/* What a way of steps leads to, or NULL with an exception. */
static PyObject *follow(PyObject *root, PyObject *way)
{
    PyObject *found = Py_NewRef(root);
    for (Py_ssize_t i = 0; found && i < PyTuple_Size(way); i++) {
        PyObject *step = PyTuple_GetItem(way, i), *holder = found;
        found = take_step(holder, PyTuple_GetItem(step, 0), PyTuple_GetItem(step, 1));
        Py_DECREF(holder);
    }
    return found;
}

/* `held` is a value, or a weak reference to an object. Gives -1 with an exception. */
static int is_held(PyObject *found, PyObject *held)
{
    if (!PyWeakref_CheckRef(held))
        return Py_TYPE(found) == Py_TYPE(held) ? PyObject_RichCompareBool(found, held, Py_EQ) : 0;
    PyObject *object = PyObject_CallNoArgs(held);
    const int is_same = object ? found == object && object != Py_None : -1;
    Py_XDECREF(object);
    return is_same;
}

static PyObject *first_changed(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *root, *bindings;
    if (!PyArg_ParseTuple(args, "OO!", &root, &PyTuple_Type, &bindings))
        return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_Size(bindings); i++) {
        PyObject *binding = PyTuple_GetItem(bindings, i);
        PyObject *found = follow(root, PyTuple_GetItem(binding, 0));
        const int holds = found ? is_held(found, PyTuple_GetItem(binding, 1)) : -1;
        Py_XDECREF(found);
        if (holds > 0)
            continue;
        /* A way that leads nowhere now is a change, but Ctrl-C is not. */
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
            return NULL;
        PyErr_Clear();
        return Py_NewRef(binding);
    }
    Py_RETURN_NONE;
}

bool qp_add_reach(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"first_changed", first_changed, METH_VARARGS}, {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
