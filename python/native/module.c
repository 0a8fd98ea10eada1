/* The extension module quern._core. */
#include "binding.h"

qp_hooks qp_hook;

PyTypeObject *qp_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
    if (type && PyModule_AddType(module, type) < 0)
        Py_CLEAR(type);
    return type;
}

void qp_free_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static PyObject *configure(PyObject *module, PyObject *args)
{
    (void)module;
    qp_hooks given;
    if (!PyArg_ParseTuple(args, "O!O!OOOOOO", &PyType_Type, &given.array_type, &PyTuple_Type,
                          &given.dtypes, &given.default_device, &given.operand, &given.argument,
                          &given.subscript, &given.rule, &given.exception))
        return NULL;
    /* The hooks last as long as the process. */
    Py_INCREF(args);
    qp_hook = given;
    Py_RETURN_NONE;
}

static PyMethodDef FUNCTIONS[] = {{"configure", configure, METH_VARARGS}, {NULL}};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, "quern._core", NULL, -1, FUNCTIONS};

PyMODINIT_FUNC PyInit__core(void)
{
    static bool (*const PARTS[])(PyObject *) = {
        qp_add_devices,  qp_add_handles,   qp_add_arrays,    qp_add_host_copies, qp_add_functions,
        qp_add_routines, qp_add_reach,     qp_add_gradients, qp_add_interop,     qp_add_dlpack,
        qp_add_programs, qp_add_launches,  qp_add_images,    qp_add_timing,      qp_add_properties,
        qp_add_solvers,  qp_add_minimizer, qp_add_models,    qp_add_files,
    };
    PyObject *module = PyModule_Create(&MODULE);
    if (module && PyModule_AddStringConstant(module, "version", qn_version()) < 0)
        Py_CLEAR(module);
    for (size_t i = 0; module && i < sizeof PARTS / sizeof *PARTS; i++)
        if (!PARTS[i](module))
            Py_CLEAR(module);
    return module;
}
