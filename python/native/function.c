/* The functions of the library's table, called with Python's arguments. */
#include "binding.h"

/* What NumPy gives where the result has no axes. _table.py has the same list. */
enum { GIVES_SCALAR, GIVES_CONTAINER, GIVES_AS_OPERAND };

typedef struct function {
    PyObject ob_base;
    size_t index;
    PyObject *keywords;    /* a frozenset of those that the library knows */
    Py_ssize_t positional; /* the most arguments without keywords that it takes */
    int gives;
} function;

/* What must last until a call has returned. */
typedef struct block {
    struct block *next;
    PyObject *kept;
    qn_value values[];
} block;

typedef struct call {
    qp_device *device;
    block *blocks;
    bool makes_containers;
} call;

/* Takes over the reference to `kept`, which may be NULL. */
static qn_value *reserve(call *c, Py_ssize_t count, PyObject *kept)
{
    block *room = PyMem_Calloc(1, sizeof *room + (size_t)count * sizeof(qn_value));
    if (!room) {
        Py_XDECREF(kept);
        return (qn_value *)PyErr_NoMemory();
    }
    room->next = c->blocks;
    room->kept = kept;
    c->blocks = room;
    return room->values;
}

static void release(call *c)
{
    while (c->blocks) {
        block *room = c->blocks;
        c->blocks = room->next;
        Py_XDECREF(room->kept);
        PyMem_Free(room);
    }
}

static bool read_value(call *c, PyObject *object, qn_value *value);

/* Takes over the reference to the tuple. */
static bool read_items(call *c, qn_term_kind kind, PyObject *tuple, qn_value *value)
{
    const Py_ssize_t count = tuple ? PyTuple_Size(tuple) : 0;
    qn_value *items = tuple ? reserve(c, count, tuple) : NULL;
    if (!items || Py_EnterRecursiveCall(" in a list of arrays"))
        return false;
    *value = (qn_value){kind, .items = items, .count = (size_t)count};
    bool is_read = true;
    for (Py_ssize_t i = 0; is_read && i < count; i++)
        is_read = read_value(c, PyTuple_GetItem(tuple, i), &items[i]);
    Py_LeaveRecursiveCall();
    return is_read;
}

static bool read_value(call *c, PyObject *object, qn_value *value)
{
    const bool is_array = qp_is_array(object);
    if (is_array || qp_is_number(object)) {
        value->kind = QN_TERM_ARRAY;
        value->array = is_array ? qp_unwrap(c->device, object) : qp_number(c->device, object);
        return value->array.generation;
    }
    if (object == Py_None || object == Py_Ellipsis) {
        value->kind = object == Py_None ? QN_TERM_NONE : QN_TERM_ELLIPSIS;
        return true;
    }
    if (PyUnicode_Check(object)) {
        Py_ssize_t length;
        *value = (qn_value){QN_TERM_STRING, .text = PyUnicode_AsUTF8AndSize(object, &length)};
        if (value->text && strlen(value->text) != (size_t)length)
            PyErr_SetString(PyExc_ValueError, "a string holds a null character");
        return !PyErr_Occurred();
    }
    if (PyTuple_Check(object) || PyList_Check(object))
        return read_items(c, PyList_Check(object) ? QN_TERM_LIST : QN_TERM_TUPLE,
                          PySequence_Tuple(object), value);
    if (PySlice_Check(object))
        return read_items(c, QN_TERM_SLICE,
                          Py_BuildValue("NNN", PyObject_GetAttrString(object, "start"),
                                        PyObject_GetAttrString(object, "stop"),
                                        PyObject_GetAttrString(object, "step")),
                          value);
    PyObject *plain = PyObject_CallFunctionObjArgs(qp_hook.argument, object, c->device, NULL);
    return plain && reserve(c, 0, plain) && read_value(c, plain, value);
}

/* A weak integer would let `maximum(100, 3) * pixels` wrap in 8 bits, where NumPy takes 64. */
static qn_array with_integer_fixed(qn_array a)
{
    if (!qn_is_weak(a) || !strchr("iu", qn_dtype_kind(qn_dtype_of(a))))
        return a;
    return qn_astype(a, qn_dtype_of(a));
}

static PyObject *object_of(const call *c, const qn_value *value)
{
    if (value->kind == QN_TERM_ARRAY) {
        PyObject *array = qp_wrap(c->device, with_integer_fixed(value->array));
        if (array)
            ((qp_array *)array)->is_container = c->makes_containers;
        return array;
    }
    if (value->kind == QN_TERM_NONE)
        Py_RETURN_NONE;
    PyObject *list = PyList_New((Py_ssize_t)value->count);
    for (size_t i = 0; list && i < value->count; i++) {
        PyObject *item = object_of(c, &value->items[i]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    if (!list || value->kind == QN_TERM_LIST)
        return list;
    PyObject *tuple = PyList_AsTuple(list);
    Py_DECREF(list);
    return tuple;
}

static PyObject *read_and_call(const function *self, call *c, PyObject *args, PyObject *keywords)
{
    Py_ssize_t count = PyTuple_Size(args), place = 0;
    qn_value *values = reserve(c, count + (keywords ? PyDict_Size(keywords) : 0), NULL), result;
    if (!values)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_value(c, PyTuple_GetItem(args, i), &values[i]))
            return NULL;
    for (PyObject *name, *object; keywords && PyDict_Next(keywords, &place, &name, &object);) {
        if (!read_value(c, object, &values[count]) ||
            !(values[count++].keyword = PyUnicode_AsUTF8AndSize(name, NULL)))
            return NULL;
    }
    if (qn_function_call(c->device->ctx, self->index, values, (size_t)count, &result) != QN_OK)
        return NULL;
    c->makes_containers = self->gives == GIVES_AS_OPERAND
                              ? !PyTuple_Size(args) || !qp_is_scalar(PyTuple_GetItem(args, 0))
                              : self->gives == GIVES_CONTAINER;
    return object_of(c, &result);
}

static PyObject *call_on(const function *self, qp_device *device, PyObject *args,
                         PyObject *keywords)
{
    if (!qp_enter(device))
        return NULL;
    call c = {device};
    const qn_scope scope = qn_scope_begin(device->ctx);
    PyObject *result = read_and_call(self, &c, args, keywords);
    qn_scope_end(scope);
    release(&c);
    return qp_leave_with(device, result);
}

/* The device of the first Array in an object or its lists and dictionaries, or NULL. */
static qp_device *device_in(PyObject *object, int depth)
{
    if (qp_is_array(object))
        return qp_device_of(object);
    qp_device *found = NULL;
    Py_ssize_t i = 0;
    if (depth > QN_MAX_RANK + 2)
        return NULL;
    if (PyTuple_Check(object))
        for (; !found && i < PyTuple_Size(object); i++)
            found = device_in(PyTuple_GetItem(object, i), depth + 1);
    else if (PyList_Check(object))
        for (; !found && i < PyList_Size(object); i++)
            found = device_in(PyList_GetItem(object, i), depth + 1);
    else if (PyDict_Check(object))
        for (PyObject *item; !found && PyDict_Next(object, &i, NULL, &item);)
            found = device_in(item, depth + 1);
    return found;
}

static bool fits_library(const function *self, PyObject *args, PyObject *keywords)
{
    Py_ssize_t place = 0;
    for (PyObject *name; keywords && PyDict_Next(keywords, &place, &name, NULL);)
        if (PySet_Contains(self->keywords, name) != 1)
            return false;
    return PyTuple_Size(args) <= self->positional;
}

static PyObject *call_function(PyObject *object, PyObject *args, PyObject *keywords)
{
    const function *self = (function *)object;
    if (!fits_library(self, args, keywords))
        return PyObject_CallMethod(object, "_call_extended", "OO", args,
                                   keywords ? keywords : Py_None);
    qp_device *found = device_in(args, 0);
    if (!found && keywords)
        found = device_in(keywords, 0);
    PyObject *device =
        found ? Py_NewRef((PyObject *)found) : PyObject_CallNoArgs(qp_hook.default_device);
    PyObject *result = device ? call_on(self, (qp_device *)device, args, keywords) : NULL;
    Py_XDECREF(device);
    return result;
}

static PyObject *apply(PyObject *self, PyObject *given)
{
    qp_device *device;
    PyObject *args, *keywords;
    if (!PyArg_ParseTuple(given, "O!O!O!", qp_device_type, &device, &PyTuple_Type, &args,
                          &PyDict_Type, &keywords))
        return NULL;
    return call_on((function *)self, device, args, keywords);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    Py_ssize_t index, positional;
    PyObject *names;
    int gives;
    if (!PyArg_ParseTuple(args, "nO!ni", &index, &PyFrozenSet_Type, &names, &positional, &gives))
        return NULL;
    function *self = (function *)PyType_GenericAlloc(type, 0);
    if (self)
        *self = (function){self->ob_base, (size_t)index, Py_NewRef(names), positional, gives};
    return (PyObject *)self;
}

static void destroy(PyObject *self)
{
    Py_DECREF(((function *)self)->keywords);
    qp_free_object(self);
}

static PyObject *find_in(PyObject *Py_UNUSED(module), PyObject *object)
{
    qp_device *device = device_in(object, 0);
    return Py_NewRef(device ? (PyObject *)device : Py_None);
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_ssize_t index;
    qn_function_info info = {.size = sizeof info};
    if (!PyArg_ParseTuple(args, "n", &index))
        return NULL;
    if (!qn_function_describe((size_t)index, &info))
        Py_RETURN_NONE;
    return Py_BuildValue("ssss", info.name, info.parameters, info.topic, info.summary);
}

static PyObject *describe_alias(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "n", &index))
        return NULL;
    const char *alias = qn_function_alias((size_t)index);
    if (!alias)
        Py_RETURN_NONE;
    return Py_BuildValue("sL", alias, (long long)qn_function_find(alias));
}

bool qp_add_functions(PyObject *module)
{
    static PyMethodDef METHODS[] = {{"_apply", apply, METH_VARARGS}, {NULL}};
    static PyType_Slot SLOTS[] = {{Py_tp_new, create},
                                  {Py_tp_dealloc, destroy},
                                  {Py_tp_call, call_function},
                                  {Py_tp_methods, METHODS},
                                  {0}};
    static PyType_Spec SPEC = {"quern._core.Function", sizeof(function), 0, Py_TPFLAGS_BASETYPE,
                               SLOTS};
    static PyMethodDef FUNCTIONS[] = {{"device_in", find_in, METH_O},
                                      {"describe_function", describe, METH_VARARGS},
                                      {"describe_alias", describe_alias, METH_VARARGS},
                                      {NULL}};
    return qp_add_type(module, &SPEC, NULL) && PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
