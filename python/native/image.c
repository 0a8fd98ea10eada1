/* Images and samplers. */
#include "binding.h"

static void release_image(qn_array handle)
{
    qn_image_free(QP_AS(qn_image, handle));
}

static void release_sampler(qn_array handle)
{
    qn_sampler_free(QP_AS(qn_sampler, handle));
}

/* Gives (handle, size, size with the padding, channels, name of the type). */
static PyObject *wrap_image(qp_device *device, qn_image image)
{
    qn_image_info info = {.size = sizeof info};
    if (qn_image_describe(image, &info) != QN_OK)
        return NULL;
    const qn_grid grid = qn_image_grid(qn_image_keep(image));
    const int64_t size[] = {info.width, info.height, info.depth};
    return Py_BuildValue(
        "NNNis", qp_handle_new(qp_handle_type, device, QP_AS(qn_array, image), release_image),
        qp_tuple_of_integers(size, info.rank), qp_tuple_of_integers(grid.items, grid.rank),
        (int)info.channels, qn_pixel_type_name(info.type));
}

/* The source is an Array, a tuple of sizes, or an image whose like is wanted. */
static qn_image image_from(qp_device *device, PyObject *source, const qn_image_options *options)
{
    qn_shape size;
    qn_image model;
    if (qp_is_array(source))
        return qn_image_from_array(qp_unwrap(device, source), options);
    if (!PyTuple_Check(source))
        return qp_read_handle(source, &model) ? qn_image_like(model) : (qn_image){0};
    if (!qp_read_shape(source, &size))
        return (qn_image){0};
    return qn_image_create(device->ctx, qn_grid_from(size.rank, size.dims), options);
}

static PyObject *create_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    PyObject *source;
    int type = 0;
    qn_image_options options = {.size = sizeof options};
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!O|iiii", qp_device_type, &device, &source, &type,
                          &options.channels, &options.multiple, &options.rank) ||
        !qp_begin(device, &scope))
        return NULL;
    options.type = (qn_pixel_type)type;
    return qp_end(device, scope, wrap_image(device, image_from(device, source, &options)));
}

static PyObject *read_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    const char *dtype;
    if (!PyArg_ParseTuple(args, "O!s", qp_handle_type, &self, &dtype) || !qp_enter(self->device))
        return NULL;
    const qn_array a = qn_image_to_array(QP_AS(qn_image, self->handle), qn_dtype_from_name(dtype));
    return qp_leave_with(self->device, qp_wrap(self->device, a));
}

static PyObject *assign_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    PyObject *array;
    if (!PyArg_ParseTuple(args, "O!O", qp_handle_type, &self, &array) || !qp_enter(self->device))
        return NULL;
    qn_image_assign(QP_AS(qn_image, self->handle), qp_unwrap(self->device, array));
    return qp_leave_with_none(self->device);
}

static PyObject *image_formats(PyObject *Py_UNUSED(module), PyObject *args)
{
    enum { MOST_FORMATS = 4 * QN_PIXEL_INT32 };
    qp_device *device;
    int rank;
    if (!PyArg_ParseTuple(args, "O!i", qp_device_type, &device, &rank) || !qp_enter(device))
        return NULL;
    qn_image_format formats[MOST_FORMATS];
    const size_t count = qn_image_formats(device->ctx, rank, formats, MOST_FORMATS);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count && i < MOST_FORMATS; i++)
        qp_append(&list, Py_BuildValue("is", (int)formats[i].channels,
                                       qn_pixel_type_name(formats[i].type)));
    return qp_leave_with(device, list);
}

static PyObject *create_sampler(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    unsigned flags;
    if (!PyArg_ParseTuple(args, "O!I", qp_device_type, &device, &flags) || !qp_enter(device))
        return NULL;
    const qn_sampler made = qn_sampler_keep(qn_sampler_create(device->ctx, flags));
    return qp_leave_with(
        device, qp_handle_new(qp_handle_type, device, QP_AS(qn_array, made), release_sampler));
}

bool qp_add_images(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"create_image", create_image, METH_VARARGS},
                                      {"read_image", read_image, METH_VARARGS},
                                      {"assign_image", assign_image, METH_VARARGS},
                                      {"image_formats", image_formats, METH_VARARGS},
                                      {"create_sampler", create_sampler, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
