/* The base type of the objects that own a handle. */
#include "binding.h"

PyTypeObject *qp_handle_type;

PyObject *qp_handle_new(PyTypeObject *type, qp_device *device, qn_array handle, qp_release release)
{
    if (!handle.generation)
        return NULL;
    qp_handle *self = (qp_handle *)PyType_GenericAlloc(type, 0);
    if (!self) {
        release(handle);
        return NULL;
    }
    self->device = (qp_device *)Py_NewRef((PyObject *)device);
    self->handle = handle;
    self->release = release;
    return (PyObject *)self;
}

static void destroy(PyObject *object)
{
    qp_handle *self = (qp_handle *)object;
    qp_discard(self->device, self->handle, self->release);
    Py_DECREF((PyObject *)self->device);
    qp_free_object(object);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure))
{
    return Py_NewRef((PyObject *)qp_device_of(self));
}

bool qp_add_handles(PyObject *module)
{
    static PyGetSetDef ATTRIBUTES[] = {{"device", get_device, NULL, "The device that holds it."},
                                       {NULL}};
    static PyType_Slot SLOTS[] = {{Py_tp_dealloc, destroy}, {Py_tp_getset, ATTRIBUTES}, {0}};
    static PyType_Spec SPEC = {"quern._core.Handle", sizeof(qp_handle), 0,
                               Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, SLOTS};
    qp_handle_type = qp_add_type(module, &SPEC, NULL);
    return qp_handle_type != NULL;
}
