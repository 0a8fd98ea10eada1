/* One thread at a time uses a context, and its errors become exceptions. */
#include "binding.h"

#include <quern/opencl.h>

enum { SIGNAL_CHECK_MICROSECONDS = 20000 };

static bool is_owner(const qp_device *device)
{
    return device->depth && device->owner == PyThread_get_thread_ident();
}

static bool take_lock(qp_device *device)
{
    bool has_lock = PyThread_acquire_lock(device->lock, NOWAIT_LOCK);
    while (!has_lock && PyErr_CheckSignals() == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        has_lock = PyThread_acquire_lock_timed(device->lock, SIGNAL_CHECK_MICROSECONDS, 0) ==
                   PY_LOCK_ACQUIRED;
        PyEval_RestoreThread(thread);
    }
    return has_lock;
}

bool qp_enter(qp_device *device)
{
    if (!is_owner(device)) {
        if (!take_lock(device))
            return false;
        device->owner = PyThread_get_thread_ident();
    } else if (device->waiting) {
        PyErr_SetString(PyExc_RuntimeError, "a signal handler cannot use a device that the "
                                            "interrupted code is waiting for");
        return false;
    }
    device->depth++;
    return true;
}

static void collect_garbage(qp_device *device)
{
    while (device->garbage) {
        qp_garbage *item = device->garbage;
        device->garbage = item->next;
        if (item->release)
            item->release(item->handle);
        Py_XDECREF(item->object);
        PyMem_Free(item);
    }
}

static void let_go(qp_device *device)
{
    collect_garbage(device);
    if (--device->depth == 0)
        PyThread_release_lock(device->lock);
}

/* An exception that is there already is the cause of the error, and stays. */
static void raise_error(qn_context *ctx)
{
    qn_status status = qn_error(ctx);
    const char *text = qn_error_message(ctx);
    PyObject *message =
        PyErr_Occurred() ? NULL : PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    qn_error_clear(ctx);
    PyObject *exception =
        message ? PyObject_CallFunction(qp_hook.exception, "iN", (int)status, message) : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
}

bool qp_leave(qp_device *device)
{
    /* Another library may write to a shared array as soon as this call has returned. */
    if (device->shares_memory && device->depth == 1 && !PyErr_Occurred())
        qn_cl_detach_readers(device->ctx);
    if (qn_error(device->ctx))
        raise_error(device->ctx);
    let_go(device);
    return !PyErr_Occurred();
}

PyObject *qp_leave_with(qp_device *device, PyObject *result)
{
    if (qp_leave(device))
        return result;
    Py_XDECREF(result);
    return NULL;
}

PyObject *qp_leave_with_none(qp_device *device)
{
    return qp_leave_with(device, Py_NewRef(Py_None));
}

bool qp_on_wait(qn_wait_phase phase, void *user)
{
    qp_device *device = user;
    if (phase == QN_WAIT_BEGIN) {
        device->waiting = PyThreadState_Get();
        PyEval_SaveThread();
        return true;
    }
    PyEval_RestoreThread(device->waiting);
    if (phase == QN_WAIT_END) {
        device->waiting = NULL;
        return true;
    }
    bool goes_on = !PyErr_Occurred() && PyErr_CheckSignals() == 0;
    PyEval_SaveThread();
    return goes_on;
}

/* With no memory for the note, the handle stays until the context closes. */
static void put_off(qp_device *device, qp_garbage garbage)
{
    qp_garbage *item = PyMem_Malloc(sizeof *item);
    if (!item)
        return;
    *item = garbage;
    item->next = device->garbage;
    device->garbage = item;
}

void qp_discard(qp_device *device, qn_array handle, qp_release release)
{
    if (device->depth && (device->waiting || !is_owner(device))) {
        put_off(device, (qp_garbage){handle, release});
        return;
    }
    /* Even with no owner, the lock may belong to a thread that is waiting for the GIL. That thread
     * has not touched the context yet, and a release never lets go of the GIL. */
    qn_wait_observe(device->ctx, NULL, NULL);
    release(handle);
    qn_wait_observe(device->ctx, qp_on_wait, device);
    /* In a forked child, even a release is an error. */
    if (!device->depth)
        qn_error_clear(device->ctx);
}

void qp_discard_later(qp_device *device, PyObject *object)
{
    put_off(device, (qp_garbage){.object = object});
}

void qp_end_callback(qp_device *device)
{
    if (PyErr_Occurred())
        qn_error_raise(device->ctx, QN_ERROR_ARGUMENT, "a Python function raised an exception");
}
