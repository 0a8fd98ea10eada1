/* What the files of the extension module share. It uses Quern's public headers only.
 *
 * Library calls stand between qp_enter and qp_leave, which give the thread the use of the device's
 * context and turn the context's error into an exception. A function that fails gives NULL, false
 * or an empty handle, with either that error or an exception set. */
#ifndef QUERN_PYTHON_BINDING_H
#define QUERN_PYTHON_BINDING_H

#include <Python.h>
#include <quern/quern.h>
#include <string.h>

/* Handles of every kind have the fields of qn_array. QP_AS(qn_routine, handle) converts. */
#define QP_AS(type, from) ((type){(from).context, (from).slot, (from).generation})
typedef void (*qp_release)(qn_array handle);

/* What could not be released when its last reference went. */
typedef struct qp_garbage {
    qn_array handle;
    qp_release release;
    PyObject *object;
    struct qp_garbage *next;
} qp_garbage;

/* A context. The GIL guards these fields, and `lock` the context, whose waits let go of the GIL. */
typedef struct qp_device {
    PyObject ob_base;
    qn_context *ctx;
    PyThread_type_lock lock;
    unsigned long owner; /* the thread that has entered, `depth` times */
    int depth;
    int bodies;             /* calls of routines' bodies that are under way */
    PyThreadState *waiting; /* the owner, while the library waits */
    qp_garbage *garbage;
    bool shares_memory; /* other libraries have had buffers of its arrays */
} qp_device;

/* The start of each object that owns a handle. */
typedef struct qp_handle {
    PyObject ob_base;
    qp_device *device; /* a reference */
    qn_array handle;
    qp_release release;
} qp_handle;

typedef struct qp_array {
    qp_handle base;
    PyObject *shape; /* NULL until it is asked for */
    /* Without axes, it is still an array to NumPy, and not a scalar that `+=` replaces. */
    bool is_container;
    /* It came from a mask and has no views, so `+=` may replace its handle and need not count. */
    bool is_selection;
    /* It is a copy where NumPy has a view, so a write to it would be lost. */
    bool is_gathered;
    unsigned long long used_at; /* qp_clock when it was last an operand */
} qp_array;

/* It ticks at each trace, so that jit can tell which arrays the function has used. */
extern unsigned long long qp_clock;

/* The handle of an Array that is an operand, borrowed. */
static inline qn_array qp_use(PyObject *array)
{
    ((qp_array *)array)->used_at = qp_clock;
    return ((qp_handle *)array)->handle;
}

/* What the package's Python code gives to `configure`. */
typedef struct qp_hooks {
    PyTypeObject *array_type;
    PyObject *dtypes;         /* NumPy's, in a tuple that qn_dtype indexes */
    PyObject *default_device; /* () -> Device */
    PyObject *operand;        /* (object, device[, target]) -> Array or NotImplemented */
    PyObject *argument;       /* (object, device) -> anything that a function takes */
    PyObject *subscript;      /* (array, key) -> (plain key, is_gathered) */
    PyObject *rule;           /* (number) -> (device, function, input count, output count) */
    PyObject *exception;      /* (status, message) -> the exception to raise */
} qp_hooks;

extern qp_hooks qp_hook;
extern PyTypeObject *qp_device_type, *qp_handle_type, *qp_array_type;

/* module.c. Makes a type from its spec and adds it to the module; `base` may be NULL. */
PyTypeObject *qp_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base);
/* Frees an object of such a type, whose fields have been released. */
void qp_free_object(PyObject *object);

/* Each file adds its types and functions to the module. */
bool qp_add_devices(PyObject *module);
bool qp_add_handles(PyObject *module);
bool qp_add_arrays(PyObject *module);
bool qp_add_host_copies(PyObject *module);
bool qp_add_functions(PyObject *module);
bool qp_add_routines(PyObject *module);
bool qp_add_reach(PyObject *module);
bool qp_add_gradients(PyObject *module);
bool qp_add_interop(PyObject *module);
bool qp_add_dlpack(PyObject *module);
bool qp_add_programs(PyObject *module);
bool qp_add_launches(PyObject *module);
bool qp_add_images(PyObject *module);
bool qp_add_timing(PyObject *module);
bool qp_add_properties(PyObject *module);
bool qp_add_solvers(PyObject *module);
bool qp_add_minimizer(PyObject *module);
bool qp_add_models(PyObject *module);
bool qp_add_files(PyObject *module);

/* access.c */
bool qp_enter(qp_device *device);
/* False if there is an exception now. */
bool qp_leave(qp_device *device);
/* The same for a call that gives `result`, a reference or NULL. */
PyObject *qp_leave_with(qp_device *device, PyObject *result);
/* The same for a call that gives None. */
PyObject *qp_leave_with_none(qp_device *device);
/* The context's qn_wait_callback. */
bool qp_on_wait(qn_wait_phase phase, void *device);
/* Releases a handle, at once unless the context is in other use. */
void qp_discard(qp_device *device, qn_array handle, qp_release release);
/* Drops a reference at the next qp_leave. A callback that must not reach the context uses it. */
void qp_discard_later(qp_device *device, PyObject *object);
/* Ends a callback in which Python code ran: an exception stops the library's call too. */
void qp_end_callback(qp_device *device);

/* device.c. A new device that owns `ctx`, or the exception for a failed open. */
PyObject *qp_device_new(PyTypeObject *type, qn_context *ctx);

/* handle.c. An object of `type` that owns a handle of the context's own scope. */
PyObject *qp_handle_new(PyTypeObject *type, qp_device *device, qn_array handle, qp_release release);

/* array.c */
static inline bool qp_is_array(PyObject *object)
{
    return Py_IS_TYPE(object, qp_hook.array_type) || PyObject_TypeCheck(object, qp_array_type);
}

static inline qp_device *qp_device_of(PyObject *owner)
{
    return ((qp_handle *)owner)->device;
}

/* Whether it is an Array that stands for one of NumPy's scalars. Its device has been entered. */
static inline bool qp_is_scalar(PyObject *object)
{
    const qp_array *array = (qp_array *)object;
    return qp_is_array(object) && !array->is_container && qn_ndim(array->base.handle) == 0;
}

/* An Array that takes over the handle; NULL if that is empty. */
PyObject *qp_wrap(qp_device *device, qn_array a);
/* A tuple of Arrays with handles of their own. */
PyObject *qp_wrap_aliases(qp_device *device, const qn_array *arrays, size_t count);
/* The handle of an Array on this device, borrowed. */
qn_array qp_unwrap(qp_device *device, PyObject *array);
/* Refuses an Array of another device. */
bool qp_check_device(qp_device *device, PyObject *array);
/* A tuple of integers as a shape. */
bool qp_read_shape(PyObject *tuple, qn_shape *shape);
PyObject *qp_tuple_of_integers(const int64_t *values, int count);

/* interop.c. Asks for an Array's buffer and layout, for another library to use. */
struct qn_cl_view;
bool qp_export(qp_handle *array, struct qn_cl_view *view);

/* marshal.c. qp_enter and qp_leave_with, around a scope. */
bool qp_begin(qp_device *device, qn_scope *scope);
PyObject *qp_end(qp_device *device, qn_scope scope, PyObject *result);
/* The library's text as a str, though it be no UTF-8; None for NULL. */
PyObject *qp_text(const char *text);
/* Takes over the reference to `item`. If either is NULL, or it fails, the list becomes NULL. */
bool qp_append(PyObject **list, PyObject *item);

typedef struct qp_texts {
    const char **items;
    size_t count;
} qp_texts;

/* Converters for "O&". This reads a tuple of bytes as qp_texts; free the items with PyMem_Free. */
int qp_read_texts(PyObject *tuple, void *texts);
/* This reads a handle of any kind, which the library then checks. None is an empty one. */
int qp_read_handle(PyObject *object, void *handle);

/* operand.c */
/* Whether it is exactly a bool, int, float or complex. NumPy's scalars are not weak. */
bool qp_is_number(PyObject *object);
/* Such a number as a weak scalar of the innermost scope. */
qn_array qp_number(qp_device *device, PyObject *number);
/* A new handle of the innermost scope for an Array, a number or what the operand hook converts. */
qn_array qp_operand(qp_device *device, PyObject *object);
/* The same for each item of a tuple, though those of Arrays are borrowed, with `spare` empty
 * handles after them. Free the list with PyMem_Free. */
qn_array *qp_operands(qp_device *device, PyObject *tuple, size_t spare);

/* operators.c and subscript.c give the Array type its slots, in lists that end with a zero. */
extern const PyType_Slot qp_operator_slots[], qp_subscript_slots[];
bool qp_check_writable(const qp_array *target);

#endif
