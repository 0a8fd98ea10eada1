/* Python's numbers, and whatever else stands where an array does, as handles. */
#include "binding.h"

bool qp_is_number(PyObject *object)
{
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           PyComplex_CheckExact(object);
}

static qn_array integer_of(qn_context *ctx, PyObject *number)
{
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (!overflow)
        return qn_scalar_int(ctx, value);
    unsigned long long large = PyLong_AsUnsignedLongLong(number);
    if (!PyErr_Occurred())
        return qn_scalar_uint(ctx, large);
    PyErr_SetString(PyExc_OverflowError, "the integer does not fit 64 bits; make it a float");
    return (qn_array){ctx};
}

qn_array qp_number(qp_device *device, PyObject *number)
{
    qn_context *ctx = device->ctx;
    if (PyFloat_CheckExact(number))
        return qn_scalar(ctx, PyFloat_AsDouble(number));
    if (PyBool_Check(number))
        return qn_scalar_bool(ctx, number == Py_True);
    if (PyLong_CheckExact(number))
        return integer_of(ctx, number);
    return qn_scalar_complex(ctx, PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
}

qn_array qp_operand(qp_device *device, PyObject *object)
{
    if (qp_is_number(object))
        return qp_number(device, object);
    PyObject *array = qp_is_array(object)
                          ? Py_NewRef(object)
                          : PyObject_CallFunctionObjArgs(qp_hook.operand, object, device, NULL);
    qn_array handle = {device->ctx};
    if (array == Py_NotImplemented)
        PyErr_Format(PyExc_TypeError, "an array or a number is needed, not %R", Py_TYPE(object));
    else if (array && qp_check_device(device, array))
        handle = qn_alias(qp_use(array));
    Py_XDECREF(array);
    return handle;
}

qn_array *qp_operands(qp_device *device, PyObject *tuple, size_t spare)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    qn_array *arrays = PyMem_Calloc((size_t)count + spare + 1, sizeof *arrays);
    if (!arrays)
        return (qn_array *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        /* A routine knows a sparse matrix by its handle. */
        PyObject *item = PyTuple_GetItem(tuple, i);
        arrays[i] = qp_is_array(item) ? qp_unwrap(device, item) : qp_operand(device, item);
        if (!arrays[i].generation) {
            PyMem_Free(arrays);
            return NULL;
        }
    }
    return arrays;
}
