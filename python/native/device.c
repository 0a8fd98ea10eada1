/* Devices: listing them, and the type that owns a context. */
#include "binding.h"

PyTypeObject *qp_device_type;

PyObject *qp_device_new(PyTypeObject *type, qn_context *ctx)
{
    qp_device *self = ctx ? (qp_device *)PyType_GenericAlloc(type, 0) : NULL;
    if (self) {
        self->ctx = ctx;
        self->lock = PyThread_allocate_lock();
    } else {
        qn_close(ctx);
    }
    if (!self || !self->lock || !qp_enter(self)) {
        Py_XDECREF((PyObject *)self);
        return PyErr_NoMemory();
    }
    qn_wait_observe(ctx, qp_on_wait, self);
    return qp_leave_with(self, (PyObject *)self);
}

static PyObject *open_device(PyObject *type, PyObject *args)
{
    qn_context_options options = {.size = sizeof options};
    unsigned long long memory_limit, pool_limit;
    if (!PyArg_ParseTuple(args, "zIIKK", &options.device, &options.flags, &options.without,
                          &memory_limit, &pool_limit))
        return NULL;
    options.memory_limit = memory_limit;
    options.pool_limit = pool_limit;
    return qp_device_new((PyTypeObject *)type, qn_open_with(&options));
}

static void close_device(PyObject *object)
{
    qp_device *self = (qp_device *)object;
    qn_wait_observe(self->ctx, NULL, NULL);
    (void)qn_error(self->ctx);
    qn_close(self->ctx);
    while (self->garbage) {
        qp_garbage *item = self->garbage;
        self->garbage = item->next;
        Py_XDECREF(item->object);
        PyMem_Free(item);
    }
    if (self->lock)
        PyThread_free_lock(self->lock);
    qp_free_object(object);
}

static PyObject *facts_of(const qn_device_info *info)
{
    return Py_BuildValue(
        "iiIIIKKKKsssss", info->index, (int)info->kind, info->features, info->compute_units,
        info->clock_mhz, (unsigned long long)info->memory_bytes,
        (unsigned long long)info->max_buffer_bytes, (unsigned long long)info->local_memory_bytes,
        (unsigned long long)info->max_group_size, info->name, info->vendor, info->platform,
        info->version, info->driver_version);
}

static PyObject *facts(PyObject *object, PyObject *Py_UNUSED(none))
{
    qp_device *self = (qp_device *)object;
    qn_device_info info = {.size = sizeof info};
    if (!qp_enter(self))
        return NULL;
    qn_context_device(self->ctx, &info);
    return qp_leave(self) ? facts_of(&info) : NULL;
}

static PyObject *counters(PyObject *object, PyObject *resets)
{
    qp_device *self = (qp_device *)object;
    qn_stats stats = {.size = sizeof stats};
    if (!qp_enter(self))
        return NULL;
    if (resets == Py_True)
        qn_context_reset_stats(self->ctx);
    qn_context_stats(self->ctx, &stats);
    const size_t start = offsetof(qn_stats, launches);
    return qp_leave_with(self, PyBytes_FromStringAndSize((const char *)&stats + start,
                                                         (Py_ssize_t)(sizeof stats - start)));
}

static PyObject *finish(PyObject *object, PyObject *Py_UNUSED(none))
{
    qp_device *self = (qp_device *)object;
    if (!qp_enter(self))
        return NULL;
    qn_finish(self->ctx);
    return qp_leave_with_none(self);
}

static PyObject *trim_pool(PyObject *object, PyObject *Py_UNUSED(none))
{
    qp_device *self = (qp_device *)object;
    if (!qp_enter(self))
        return NULL;
    qn_pool_trim(self->ctx, 0);
    return qp_leave_with_none(self);
}

static PyObject *is_tracing(PyObject *object, void *Py_UNUSED(closure))
{
    const qp_device *self = (qp_device *)object;
    return PyBool_FromLong(self->bodies && self->owner == PyThread_get_thread_ident());
}

static PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    const int count = qn_device_count();
    PyObject *list = PyTuple_New(count);
    for (int i = 0; list && i < count; i++) {
        qn_device_info info = {.size = sizeof info};
        qn_device_describe(i, &info);
        PyObject *item = facts_of(&info);
        if (!item || PyTuple_SetItem(list, i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *find_device(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *selector;
    return PyArg_ParseTuple(args, "z", &selector) ? PyLong_FromLong(qn_device_find(selector))
                                                  : NULL;
}

bool qp_add_devices(PyObject *module)
{
    static PyMethodDef METHODS[] = {
        {"_open", open_device, METH_VARARGS | METH_CLASS},
        {"_facts", facts, METH_NOARGS},
        {"_counters", counters, METH_O},
        {"finish", finish, METH_NOARGS,
         "finish($self, /)\n--\n\nWaits for all work that has been started on the device."},
        {"trim_pool", trim_pool, METH_NOARGS,
         "trim_pool($self, /)\n--\n\nGives the memory that is kept for reuse back to the driver."},
        {NULL}};
    static PyGetSetDef ATTRIBUTES[] = {{"_is_tracing", is_tracing}, {NULL}};
    static PyType_Slot SLOTS[] = {
        {Py_tp_dealloc, close_device}, {Py_tp_methods, METHODS}, {Py_tp_getset, ATTRIBUTES}, {0}};
    static PyType_Spec SPEC = {"quern._core.Device", sizeof(qp_device), 0,
                               Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, SLOTS};
    static PyMethodDef FUNCTIONS[] = {{"list_devices", list_devices, METH_NOARGS},
                                      {"find_device", find_device, METH_VARARGS},
                                      {NULL}};
    qp_device_type = qp_add_type(module, &SPEC, NULL);
    return qp_device_type && PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
