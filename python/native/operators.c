/* Python's operators on arrays. They call the library directly, as they are what loops are made of.
 */
#include "binding.h"

#include <math.h>

typedef qn_array (*binary_function)(qn_array a, qn_array b);

bool qp_check_writable(const qp_array *target)
{
    if (target->is_gathered)
        PyErr_SetString(PyExc_ValueError,
                        "inside jit, a[i] with a traced i is a copy, so a write to it would be "
                        "lost; write a[i] = a[i] + b, or a[i, j] = b");
    return !target->is_gathered;
}

/* NumPy's rule 'same_kind' allows a move to the right in this order, and any within a kind. */
static bool check_casting(qn_dtype from, qn_dtype to)
{
    static const char KINDS[] = "buifc";
    if (!from || !to)
        return false;
    if (strchr(KINDS, qn_dtype_kind(from)) <= strchr(KINDS, qn_dtype_kind(to)))
        return true;
    PyErr_Format(PyExc_TypeError,
                 "the result is %s, which cannot be cast in place to %s; convert it with astype",
                 qn_dtype_name(from), qn_dtype_name(to));
    return false;
}

/* target[...] = result, with NumPy's checks for an operation in place. */
static bool store(qp_array *target, qn_array result)
{
    const qn_array place = target->base.handle;
    if (!qp_check_writable(target) || !check_casting(qn_dtype_of(result), qn_dtype_of(place)))
        return false;
    if (qn_ndim(result) > qn_ndim(place)) {
        PyErr_Format(PyExc_ValueError, "a result of %d axes cannot be written in place of %d",
                     qn_ndim(result), qn_ndim(place));
        return false;
    }
    return qn_assign(place, result) == QN_OK;
}

/* Whether the library should compile this second operand in. Outside a routine's body, only a few
 * exponents are, so that a loop over values does not compile a kernel for each. */
static bool is_literal(const qp_device *device, binary_function function, PyObject *number)
{
    if (function != qn_power && function != qn_floor_divide && function != qn_remainder)
        return false;
    if (device->bodies)
        return true;
    if (function != qn_power || PyComplex_CheckExact(number))
        return false;
    double exponent = PyFloat_AsDouble(number);
    return exponent == 0.5 || (exponent >= -1 && exponent <= 4 && exponent == floor(exponent));
}

/* An integer beyond 64 bits still serves where it meets floats. */
static qn_array number_beside(qp_device *device, PyObject *number, PyObject *array)
{
    qn_array scalar = qp_number(device, number);
    if (scalar.generation || !PyErr_Occurred() ||
        !strchr("fc", qn_dtype_kind(qn_dtype_of(((qp_handle *)array)->handle))))
        return scalar;
    PyErr_Clear();
    double value = PyLong_AsDouble(number);
    return PyErr_Occurred() ? scalar : qn_scalar(device->ctx, value);
}

/* Each of the two is an Array or a number, and at least one is an Array. */
static qn_array compute(qp_device *device, binary_function function, PyObject *left,
                        PyObject *right)
{
    const bool is_left_array = qp_is_array(left);
    if (is_left_array && qp_is_array(right))
        return qp_check_device(device, right) ? function(qp_use(left), qp_use(right))
                                              : (qn_array){device->ctx};
    PyObject *array = is_left_array ? left : right, *number = is_left_array ? right : left;
    qn_array scalar = number_beside(device, number, array);
    if (!scalar.generation)
        return scalar;
    if (is_left_array && is_literal(device, function, number)) {
        const qn_array literal = qn_literal(scalar);
        qn_free(scalar);
        scalar = literal;
    }
    const qn_array handle = qp_use(array);
    const qn_array result = is_left_array ? function(handle, scalar) : function(scalar, handle);
    qn_free(scalar);
    return result;
}

/* A reference to an Array, a number or NotImplemented. */
static PyObject *operand_for(qp_device *device, PyObject *other)
{
    return qp_is_array(other) || qp_is_number(other)
               ? Py_NewRef(other)
               : PyObject_CallFunctionObjArgs(qp_hook.operand, other, device, NULL);
}

/* As with NumPy's scalars, [0] * n repeats the list. */
static bool counts_repeats(binary_function function, PyObject *array, PyObject *other)
{
    const qp_array *self = (qp_array *)array;
    if (function != qn_multiply || !(PyList_Check(other) || PyTuple_Check(other)) ||
        !qp_enter(self->base.device))
        return false;
    const char kind = qn_dtype_kind(qn_dtype_of(self->base.handle));
    const bool is_count = (kind == 'i' || kind == 'u') && qp_is_scalar(array);
    return qp_leave(self->base.device) && is_count;
}

static PyObject *binary(binary_function function, PyObject *left, PyObject *right)
{
    const bool is_reflected = !qp_is_array(left);
    PyObject *array = is_reflected ? right : left, *given = is_reflected ? left : right;
    if (counts_repeats(function, array, given))
        Py_RETURN_NOTIMPLEMENTED;
    qp_device *device = qp_device_of(array);
    PyObject *other = PyErr_Occurred() ? NULL : operand_for(device, given);
    if (!other || other == Py_NotImplemented)
        return other;
    PyObject *result = NULL;
    if (qp_enter(device)) {
        const qn_array value = is_reflected ? compute(device, function, other, right)
                                            : compute(device, function, left, other);
        result = qp_leave_with(device, qp_wrap(device, value));
    }
    Py_DECREF(other);
    return result;
}

/* Gives what the target's name is bound to afterwards. */
static PyObject *update(qp_array *self, qn_array result, PyObject *other)
{
    qp_handle *base = &self->base;
    if (self->is_selection && qp_is_number(other)) {
        const qn_dtype dtype = qn_dtype_of(base->handle);
        const qn_array converted = check_casting(qn_dtype_of(result), dtype)
                                       ? qn_keep(qn_astype(result, dtype))
                                       : (qn_array){0};
        if (converted.generation) {
            qn_free(base->handle);
            base->handle = converted;
        }
    } else if (qn_is_weak(base->handle) || qn_is_sparse(base->handle) ||
               qp_is_scalar((PyObject *)self)) {
        return qp_wrap(base->device, result);
    } else {
        store(self, result);
    }
    qn_free(result);
    return Py_NewRef((PyObject *)self);
}

static PyObject *in_place(binary_function function, PyObject *self, PyObject *right)
{
    qp_device *device = qp_device_of(self);
    PyObject *other = operand_for(device, right);
    if (!other || other == Py_NotImplemented)
        return other;
    PyObject *result = NULL;
    if (qp_enter(device)) {
        const qn_array value = compute(device, function, self, other);
        result =
            qp_leave_with(device, value.generation ? update((qp_array *)self, value, other) : NULL);
    }
    Py_DECREF(other);
    return result;
}

static PyObject *unary(qn_array (*function)(qn_array), PyObject *self)
{
    qp_device *device = qp_device_of(self);
    if (!qp_enter(device))
        return NULL;
    return qp_leave_with(device, qp_wrap(device, function(qp_use(self))));
}

#define BINARY_OPERATORS(X)          \
    X(add, qn_add)                   \
    X(subtract, qn_subtract)         \
    X(multiply, qn_multiply)         \
    X(true_divide, qn_divide)        \
    X(floor_divide, qn_floor_divide) \
    X(remainder, qn_remainder)       \
    X(matrix_multiply, qn_matmul)    \
    X(and, qn_bitwise_and)           \
    X(or, qn_bitwise_or)             \
    X(xor, qn_bitwise_xor)           \
    X(lshift, qn_left_shift)         \
    X(rshift, qn_right_shift)

#define UNARY_OPERATORS(X)   \
    X(negative, qn_negative) \
    X(positive, qn_positive) \
    X(absolute, qn_abs)      \
    X(invert, qn_invert)

#define DEFINE_BINARY(name, function)                                 \
    static PyObject *operator_##name(PyObject *left, PyObject *right) \
    {                                                                 \
        return binary(function, left, right);                         \
    }                                                                 \
    static PyObject *in_place_##name(PyObject *self, PyObject *right) \
    {                                                                 \
        return in_place(function, self, right);                       \
    }
#define DEFINE_UNARY(name, function)                 \
    static PyObject *operator_##name(PyObject *self) \
    {                                                \
        return unary(function, self);                \
    }
BINARY_OPERATORS(DEFINE_BINARY)
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *operator_power(PyObject *left, PyObject *right, PyObject *modulus)
{
    return modulus == Py_None ? binary(qn_power, left, right) : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_power(PyObject *self, PyObject *right, PyObject *Py_UNUSED(modulus))
{
    return in_place(qn_power, self, right);
}

/* As in NumPy, each element differs from None and from a string. As in SciPy, a sparse matrix
 * differs as a whole. */
static PyObject *compare_with_no_number(PyObject *self, int relation)
{
    qp_device *device = qp_device_of(self);
    if (!qp_enter(device))
        return NULL;
    const qn_array a = ((qp_handle *)self)->handle;
    if (qn_is_sparse(a))
        return qp_leave_with(device, Py_NewRef(Py_NotImplemented));
    const qn_array answers = qn_full(device->ctx, QN_BOOL, qn_shape_of(a), relation == Py_NE);
    return qp_leave_with(device, qp_wrap(device, answers));
}

static PyObject *compare(PyObject *self, PyObject *other, int relation)
{
    static const binary_function FUNCTIONS[] = {
        [Py_LT] = qn_less,      [Py_LE] = qn_less_equal, [Py_EQ] = qn_equal,
        [Py_NE] = qn_not_equal, [Py_GT] = qn_greater,    [Py_GE] = qn_greater_equal};
    const bool is_no_number = other == Py_None || PyUnicode_Check(other) || PyBytes_Check(other);
    if (is_no_number && (relation == Py_EQ || relation == Py_NE))
        return compare_with_no_number(self, relation);
    return binary(FUNCTIONS[relation], self, other);
}

#define SLOT(name, function) {Py_nb_##name, operator_##name},
#define SLOT_IN_PLACE(name, function) {Py_nb_inplace_##name, in_place_##name},

/* clang-format off */
const PyType_Slot qp_operator_slots[] = {
    BINARY_OPERATORS(SLOT) SLOT(power, qn_power) UNARY_OPERATORS(SLOT)
    BINARY_OPERATORS(SLOT_IN_PLACE) SLOT_IN_PLACE(power, qn_power)
    {Py_tp_richcompare, compare},
    {0}};
/* clang-format on */
