/* Writes OpenCL C statements on named values, which are scalars or vectors. */
#include "codegen/values.h"

#include "codegen/library.h"

#include <inttypes.h>
#include <math.h>
#include <quern/device.h>
#include <string.h>

qi_operand qi_operand_named(qn_dtype dtype, int width, const char *format, ...)
{
    qi_operand operand = {.dtype = dtype, .width = width};
    va_list values;
    va_start(values, format);
    qi_vprint(operand.name, sizeof operand.name, format, values);
    va_end(values);
    return operand;
}

qi_type_text qi_vector_type(qn_dtype dtype, int width)
{
    qi_type_text out;
    int count = qi_is_complex(dtype) ? 2 * width : width;
    qi_print(out.text, sizeof out.text, "%s%.0d", qi_types[qi_types[dtype].component].value,
             count > 1 ? count : 0);
    return out;
}

static qi_operand real_literal(double value, qn_dtype dtype)
{
    if (!isfinite(value))
        return qi_operand_named(dtype, 1, "((%s)%s)", qi_types[dtype].value,
                                isnan(value) ? "NAN"
                                : value < 0  ? "-INFINITY"
                                             : "INFINITY");
    qi_scalar_text digits =
        qi_scalar_show((qi_scalar){.dtype = qi_computed_as(dtype), .real = value});
    return qi_operand_named(dtype, 1, "(%s%s%s)", digits.text,
                            strpbrk(digits.text, ".e") ? "" : ".0", dtype == QN_F64 ? "" : "f");
}

qi_operand qi_operand_literal(qi_scalar value)
{
    const qi_type *type = &qi_types[value.dtype];
    if (qi_is_complex(value.dtype))
        return qi_operand_named(value.dtype, 1, "((%s)(%s, %s))",
                                qi_vector_type(value.dtype, 1).text,
                                real_literal(value.real, type->component).name,
                                real_literal(value.imag, type->component).name);
    if (qi_is_float(value.dtype))
        return real_literal(value.real, value.dtype);
    if (value.integer > INT32_MIN && value.integer <= INT32_MAX)
        return qi_operand_named(value.dtype, 1, "((%s)%" PRId64 ")", type->value, value.integer);
    if (type->size < 8)
        return qi_operand_named(value.dtype, 1, "((%s)0x%" PRIx32 "U)", type->value,
                                (uint32_t)value.integer);
    return qi_operand_named(value.dtype, 1, "((%s)0x%" PRIx64 "UL)", type->value,
                            (uint64_t)value.integer);
}

qi_operand qi_operand_lane(const qi_operand *operand, int lane)
{
    if (operand->width == 1)
        return *operand;
    if (qi_is_complex(operand->dtype))
        return qi_operand_named(operand->dtype, 1, "%s.s%x%x", operand->name, 2 * lane,
                                2 * lane + 1);
    return qi_operand_named(operand->dtype, 1, "%s.s%x", operand->name, lane);
}

qi_operand qi_operand_half(const qi_operand *operand, bool upper)
{
    return qi_operand_named(operand->dtype, operand->width / 2, "%s.%s", operand->name,
                            upper ? "hi" : "lo");
}

qi_operand qi_operand_spread(const qi_operand *operand, int width)
{
    if (operand->width == width)
        return *operand;
    if (qi_is_complex(operand->dtype))
        return qi_operand_named(operand->dtype, width, "(%s.s%.*s)", operand->name, 2 * width,
                                "0101010101010101");
    return qi_operand_named(operand->dtype, width, "((%s)(%s))",
                            qi_vector_type(operand->dtype, width).text, operand->name);
}

bool qi_goes_by_lane(const qi_op *op, qn_dtype dtype)
{
    return op->flags & QI_OP_BY_LANE || strstr(qi_op_form(op, dtype), "_T(") ||
           (qi_is_complex(dtype) && !(op->flags & QI_OP_LINEAR));
}

/* The text that goes before "(x)" to convert x. A narrow unsigned scalar is widened on to uint,
 * since C would make it a signed int. */
static void add_conversion(qi_text *out, qn_dtype dtype, int width, bool for_arithmetic)
{
    if (width > 1 || qi_is_complex(dtype))
        qi_text_add(out, "convert_%s", qi_vector_type(dtype, width).text);
    else
        qi_text_add(out, "%s(%s)", for_arithmetic && qi_types[dtype].size < 4 ? "(uint)" : "",
                    qi_types[dtype].value);
}

static void expand(qi_writer *writer, qi_text *out, const qi_op *op, const char *form,
                   const qi_operand *operands, int width)
{
    qn_dtype dtype = operands[op->arity - 1].dtype;
    for (const char *at = form;; at += 2) {
        size_t plain = strcspn(at, "$");
        qi_specialise(out, &writer->functions, at, plain, dtype, width, op->library);
        at += plain;
        if (!*at)
            return;
        if (qi_is_digit(at[1])) {
            const qi_operand *operand = &operands[at[1] - '0'];
            bool as_it_is = op->flags & QI_OP_BATCHED;
            qi_text_put(out, qi_operand_spread(operand, as_it_is ? operand->width : width).name);
        } else if (at[1] == 'V') {
            qi_text_put(out, qi_vector_type(dtype, width).text);
        } else if (at[1] != 'C') {
            add_conversion(out, at[1] == 'U' ? qi_unsigned_twin(dtype) : dtype, width,
                           at[1] == 'U');
        } else if (operands[0].width == 1) {
            qi_text_put(out, operands[0].name);
        } else {
            qi_type_text mask =
                qi_vector_type(qi_dtype_find('i', qi_types[qi_computed_as(dtype)].size), width);
            qi_text_add(out, "convert_%s(%s) != (%s)0", mask.text, operands[0].name, mask.text);
        }
    }
}

static void add_expression(qi_writer *writer, qi_text *out, const qi_op *op, const char *form,
                           const qi_operand *operands, int width)
{
    bool truth = op->result == QI_RESULT_BOOL;
    if (truth)
        add_conversion(out, QN_BOOL, width, false);
    qi_text_put(out, truth ? "(" : "");
    expand(writer, out, op, form, operands, width);
    if (truth && width > 1)
        qi_text_add(out, ") & (uchar%d)1", width);
    else if (truth)
        qi_text_put(out, ")");
}

static void bind(qi_writer *writer, const qi_operand *result, qi_binding binding,
                 qi_text *expression)
{
    const char *name = result->name, *value = qi_text_string(expression);
    qi_type_text type = qi_vector_type(result->dtype, result->width);
    int suffix = result->width > 1 ? result->width : 0;
    if (binding == QI_UPDATE) {
        qi_text_line(&writer->code, "%s = %s;", name, value);
    } else if (result->dtype == QN_F16) {
        qi_text_line(&writer->code, "ushort%.0d %s_half;", suffix, name);
        qi_text_line(&writer->code, "vstore_half%.0d_rte(%s, 0, (private half *)&%s_half);", suffix,
                     value, name);
        qi_text_line(&writer->code, "const %s %s = vload_half%.0d(0, (private half *)&%s_half);",
                     type.text, name, suffix, name);
    } else {
        qi_text_line(&writer->code, "const %s %s = %s;", type.text, name, value);
    }
    writer->code.failed |= expression->failed;
    qi_text_free(expression);
}

static void write_form(qi_writer *writer, const qi_op *op, const char *form, bool by_lane,
                       const qi_operand *operands, const qi_operand *result, qi_binding binding)
{
    qi_text out = {0};
    if (!by_lane || result->width == 1) {
        add_expression(writer, &out, op, form, operands, result->width);
    } else {
        qi_text_add(&out, "(%s)(", qi_vector_type(result->dtype, result->width).text);
        for (int lane = 0; lane < result->width; lane++) {
            qi_operand lanes[QI_MAX_OPERANDS] = {{.width = 1}};
            for (int i = 0; i < op->arity; i++)
                lanes[i] = qi_operand_lane(&operands[i], lane);
            qi_text_add(&out, "%s(%s)(", lane ? ", " : "", qi_vector_type(result->dtype, 1).text);
            add_expression(writer, &out, op, form, lanes, 1);
            qi_text_put(&out, ")");
        }
        qi_text_put(&out, ")");
    }
    bind(writer, result, binding, &out);
}

void qi_write_operation(qi_writer *writer, const qi_op *op, const qi_operand *operands,
                        const qi_operand *result, qi_binding binding)
{
    qn_dtype dtype = operands[op->arity - 1].dtype;
    bool has_quick =
        qi_computed_as(dtype) == QN_F32 || (dtype == QN_F64 && op->flags & QI_OP_QUICK_FLOAT64);
    bool quick = writer->quick && op->quick && has_quick;
    if (op->pairs && qi_is_complex(dtype) && qi_pairing(result->width))
        write_form(writer, op, op->pairs, false, operands, result, binding);
    else
        write_form(writer, op, quick ? op->quick : qi_op_form(op, dtype),
                   qi_goes_by_lane(op, dtype), operands, result, binding);
}

/* A float reaches a narrow or unsigned integer by way of a signed one, and so wraps as in NumPy. */
static void add_real_cast(qi_text *form, const char *value, qn_dtype from, qn_dtype to, int width,
                          uint32_t features)
{
    qn_dtype by_way_of = to;
    if (to == QN_F16 && from == QN_F64)
        to = by_way_of = QN_F64; /* rounding to half follows, and once is enough */
    else if (qi_is_float(from) && qi_is_integer(to) && qi_types[to].size < 4)
        by_way_of = QN_I32;
    else if (qi_is_float(from) && to == QN_U32 && features & QN_HAS_INT64)
        by_way_of = QN_I64;
    add_conversion(form, to, width, false);
    qi_text_put(form, "(");
    if (by_way_of != to)
        add_conversion(form, by_way_of, width, false);
    qi_text_add(form, by_way_of != to ? "(%s))" : "%s)", value);
}

void qi_write_cast(qi_writer *writer, const qi_operand *from, const qi_operand *result,
                   uint32_t features)
{
    qi_op op = {.arity = 1, .result = result->dtype == QN_BOOL ? QI_RESULT_BOOL : QI_RESULT_SAME};
    bool from_pair = qi_is_complex(from->dtype), to_pair = qi_is_complex(result->dtype);
    const char *pairing = to_pair && !from_pair ? qi_pairing(result->width) : NULL;
    bool by_lane = from_pair != to_pair && !pairing;
    qi_type_text parts = qi_vector_type(qi_types[result->dtype].component, result->width);
    qi_text form = {0};
    if (result->dtype == QN_BOOL)
        qi_text_put(&form, from_pair ? "$0.x != 0 || $0.y != 0" : "$0 != ($V)0");
    else if (pairing)
        qi_text_add(&form, "((%s)(convert_%s($0), (%s)0)).%s",
                    qi_vector_type(result->dtype, result->width).text, parts.text, parts.text,
                    pairing);
    else if (to_pair && !from_pair)
        qi_text_add(&form, "(%s)((%s)$0, 0)", qi_vector_type(result->dtype, 1).text,
                    qi_types[qi_types[result->dtype].component].value);
    else
        add_real_cast(&form, by_lane ? "$0.x" : "$0", qi_types[from->dtype].component,
                      result->dtype, by_lane ? 1 : result->width, features);
    write_form(writer, &op, qi_text_string(&form), by_lane, from, result, QI_DECLARE);
    writer->code.failed |= form.failed;
    qi_text_free(&form);
}
