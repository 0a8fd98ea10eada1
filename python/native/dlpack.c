/* DLPack's capsules over OpenCL buffers. The structs are laid out as in version 1.0 of its
 * specification, which the system's header may predate. */
#include "binding.h"

#include <quern/opencl.h>
#include <stdlib.h>

enum { DEVICE_OPENCL = 4, FLAG_IS_COPIED = 2 };
enum { CODE_INT = 0, CODE_UINT = 1, CODE_FLOAT = 2, CODE_COMPLEX = 5, CODE_BOOL = 6 };

/* A consumer renames the capsule, and from then on it must call the deleter. */
static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

typedef struct tensor {
    void *data; /* a cl_mem */
    int32_t device_type, device_index;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements */
    uint64_t byte_offset;
} tensor;

typedef struct legacy_tensor {
    tensor tensor;
    void *manager;
    void (*deleter)(struct legacy_tensor *self);
} legacy_tensor;

typedef struct versioned_tensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *self);
    uint64_t flags;
    tensor tensor;
} versioned_tensor;

/* The manager of both forms, of which a capsule points to one. */
typedef struct export
{
    legacy_tensor legacy;
    versioned_tensor versioned;
    qn_cl_view view;
    PyObject *array;
}
export;

/* Consumers call deleters from any thread, and even after Python has ended. */
static void destroy(export *self)
{
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->array);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_legacy(legacy_tensor *self)
{
    destroy(self->manager);
}

static void delete_versioned(versioned_tensor *self)
{
    destroy(self->manager);
}

/* The export behind an unused capsule from this file, or NULL for any other object. */
static export *export_in(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        const legacy_tensor *legacy = PyCapsule_GetPointer(capsule, LEGACY);
        return legacy->deleter == delete_legacy ? legacy->manager : NULL;
    }
    if (!PyCapsule_IsValid(capsule, VERSIONED))
        return NULL;
    const versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED);
    return versioned->deleter == delete_versioned ? versioned->manager : NULL;
}

static void destroy_unused(PyObject *capsule)
{
    export *self = export_in(capsule);
    if (self) {
        Py_DECREF(self->array);
        free(self);
    }
}

static uint8_t code_of(qn_dtype dtype)
{
    switch (qn_dtype_kind(dtype)) {
    case 'b':
        return CODE_BOOL;
    case 'i':
        return CODE_INT;
    case 'u':
        return CODE_UINT;
    case 'f':
        return CODE_FLOAT;
    default:
        return CODE_COMPLEX;
    }
}

static tensor tensor_of(qn_cl_view *view, int device_index)
{
    const size_t bytes = qn_dtype_size(view->dtype);
    return (tensor){.data = view->memory,
                    .device_type = DEVICE_OPENCL,
                    .device_index = device_index,
                    .rank = view->shape.rank,
                    .code = code_of(view->dtype),
                    .bits = (uint8_t)(8 * bytes),
                    .lanes = 1,
                    .shape = view->shape.dims,
                    .strides = view->strides,
                    .byte_offset = (uint64_t)view->offset * bytes};
}

static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    int index, is_versioned, is_copy;
    qn_cl_view view;
    if (!PyArg_ParseTuple(args, "O!ipp", qp_array_type, &array, &index, &is_versioned, &is_copy) ||
        !qp_export(array, &view))
        return NULL;
    export *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    self->view = view;
    self->array = Py_NewRef((PyObject *)array);
    const tensor described = tensor_of(&self->view, index);
    self->legacy = (legacy_tensor){described, self, delete_legacy};
    self->versioned =
        (versioned_tensor){1, 0, self, delete_versioned, is_copy ? FLAG_IS_COPIED : 0, described};
    PyObject *capsule = is_versioned ? PyCapsule_New(&self->versioned, VERSIONED, destroy_unused)
                                     : PyCapsule_New(&self->legacy, LEGACY, destroy_unused);
    if (!capsule)
        destroy(self);
    return capsule;
}

static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const export *self = export_in(capsule);
    return Py_NewRef(self ? self->array : Py_None);
}

bool qp_add_dlpack(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {
        {"to_capsule", to_capsule, METH_VARARGS}, {"from_capsule", from_capsule, METH_O}, {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
