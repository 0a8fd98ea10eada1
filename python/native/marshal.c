/* Text, lists and scopes, as the calls for the library's other objects need them. */
#include "binding.h"

bool qp_begin(qp_device *device, qn_scope *scope)
{
    if (!qp_enter(device))
        return false;
    *scope = qn_scope_begin(device->ctx);
    return true;
}

PyObject *qp_end(qp_device *device, qn_scope scope, PyObject *result)
{
    qn_scope_end(scope);
    return qp_leave_with(device, result);
}

PyObject *qp_text(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

bool qp_append(PyObject **list, PyObject *item)
{
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
    return *list != NULL;
}

int qp_read_texts(PyObject *tuple, void *address)
{
    qp_texts *texts = address;
    if (!tuple) {
        PyMem_Free(texts->items);
        return 1;
    }
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return 0;
    *texts = (qp_texts){PyMem_Calloc((size_t)count + 1, sizeof(char *)), (size_t)count};
    if (!texts->items)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts->items && i < count && !PyErr_Occurred(); i++)
        PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&texts->items[i], NULL);
    if (!PyErr_Occurred())
        return Py_CLEANUP_SUPPORTED;
    PyMem_Free(texts->items);
    return 0;
}

int qp_read_handle(PyObject *object, void *address)
{
    qn_array handle = {0};
    if (PyObject_TypeCheck(object, qp_handle_type))
        handle = ((qp_handle *)object)->handle;
    else if (object != Py_None)
        PyErr_Format(PyExc_TypeError, "one of Quern's objects is needed, not %R", Py_TYPE(object));
    memcpy(address, &handle, sizeof handle);
    return !PyErr_Occurred();
}
