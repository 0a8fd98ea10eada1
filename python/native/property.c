/* What OpenCL tells about a device and its platform. */
#include "binding.h"

static PyObject *list_of(const qn_property *property)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < property->count; i++)
        qp_append(&list, property->kind == QN_PROPERTY_WORDS
                             ? qp_text(property->words[i])
                             : PyLong_FromUnsignedLongLong(property->numbers[i]));
    return list;
}

static PyObject *value_of(const qn_property *property)
{
    switch (property->kind) {
    case QN_PROPERTY_FAILED:
        Py_RETURN_NONE;
    case QN_PROPERTY_NUMBER:
        return PyLong_FromUnsignedLongLong(property->number);
    case QN_PROPERTY_BOOL:
        return PyBool_FromLong(property->number != 0);
    case QN_PROPERTY_TEXT:
        return qp_text(property->text);
    default:
        return list_of(property);
    }
}

static void add_property(const qn_property *property, void *user)
{
    PyObject **pairs = user;
    if (*pairs)
        qp_append(pairs, Py_BuildValue("sN", property->name, value_of(property)));
}

/* Gives a list of (name, value), or None if the device is not among those listed. */
static PyObject *properties(PyObject *Py_UNUSED(module), PyObject *args)
{
    int index, of_platform;
    if (!PyArg_ParseTuple(args, "ip", &index, &of_platform))
        return NULL;
    PyObject *pairs = PyList_New(0);
    const qn_status status =
        of_platform ? qn_platform_properties(qn_device_platform(index), NULL, add_property, &pairs)
                    : qn_device_properties(index, NULL, add_property, &pairs);
    if (!pairs || status == QN_OK)
        return pairs;
    Py_DECREF(pairs);
    return status == QN_ERROR_MEMORY ? PyErr_NoMemory() : Py_NewRef(Py_None);
}

bool qp_add_properties(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"properties", properties, METH_VARARGS}, {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
