/* Runs a table of cases: makes their inputs in each type and form, and compares the results. */
#include "probe/cases.h"

#include "base/scalar.h"

#include <math.h>
#include <quern/array.h>
#include <quern/formula.h>
#include <stdlib.h>
#include <string.h>

/* Primes that span several tiles of any kernel. */
enum { LONG_VECTOR = 300007, LONG_VECTOR_ON_SMALL_DEVICE = 10007 };
/* What lies between the elements of a strided input. No sample holds it. */
enum { FILLER = 111 };

int64_t qi_first_input(const qi_sample *in, double *out)
{
    memcpy(out, in->a, (size_t)in->count * sizeof *out);
    return in->count;
}

static void draw_values(qn_dtype dtype, uint64_t seed, int64_t count, double *values)
{
    const int least = qn_dtype_kind(dtype) == 'u' ? 0 : -50;
    for (int64_t i = 0; i < count; i++)
        values[i] = least + (int)(qi_next_random(&seed) % 101);
}

/* Element i of the buffer from which an input of this form gets its values. */
static double stored_value(const qi_sample *in, const double *values, qi_input_form form, int64_t i)
{
    if (form == QI_INPUT_DENSE)
        return values[i];
    if (form == QI_INPUT_LAZY)
        return values[i] + 1;
    const int64_t row = i / 2 / in->columns, column = i / 2 % in->columns;
    return i % 2 ? values[row * in->columns + in->columns - 1 - column] : FILLER;
}

static qn_array make_input(qn_context *ctx, const qi_sample *in, const double *values,
                           qn_dtype dtype, qi_input_form form)
{
    const int64_t columns = form == QI_INPUT_STRIDED ? 2 * in->columns : in->columns;
    const size_t size = qi_types[dtype].size, count = (size_t)(in->rows * columns);
    char *elements = malloc(count * size);
    if (!elements) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qn_array){ctx};
    }
    for (size_t i = 0; i < count; i++) {
        const qi_scalar value = qi_scalar_int((int64_t)stored_value(in, values, form, (int64_t)i));
        qi_scalar_store(qi_scalar_cast(value, dtype), elements + i * size);
    }
    const qn_shape shape = in->rows > 1 ? QN_SHAPE(in->rows, columns) : QN_SHAPE(columns);
    qn_array stored = qn_from_host(ctx, dtype, shape, elements, count * size);
    free(elements);
    if (form == QI_INPUT_DENSE)
        return stored;
    return QN_EXPR(form == QI_INPUT_LAZY ? "stored - 1" : "stored[..., ::-2]", stored);
}

static void compare(qi_checker *checker, const double *found, const double *expected, int64_t count,
                    double tolerance)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, isfinite(expected[i]) ? fabs(expected[i]) : 0);
    for (int64_t i = 0; i < count; i++) {
        if (found[i] != expected[i] && !(isnan(found[i]) && isnan(expected[i])) &&
            !(fabs(found[i] - expected[i]) <= tolerance * largest)) {
            qi_check_wrong(checker, "number %lld of %lld is %.9g, not %.9g", (long long)i,
                           (long long)count, found[i], expected[i]);
            return;
        }
    }
}

static void compare_with_reference(qi_checker *checker, const qi_case *c, const qi_sample *in,
                                   qn_array result)
{
    const bool is_complex = qn_dtype_kind(qn_dtype_of(result)) == 'c';
    const int64_t count = qn_size(result) * (is_complex ? 2 : 1);
    const size_t room = (size_t)qi_max(4 * in->count, c->room);
    const double tolerance = c->tolerance * (checker->result.dtype == QN_F64 ? 1e-4 : 1);
    double *expected = calloc(2 * room, sizeof *expected);
    if (!expected) {
        qi_raise(checker->ctx, QN_ERROR_MEMORY, "out of host memory");
        return;
    }
    double *found = expected + room;
    const int64_t expected_count = c->reference(in, expected);
    if (count != expected_count)
        qi_check_wrong(checker, "it has %lld numbers, not %lld", (long long)count,
                       (long long)expected_count);
    else if (!qn_to_host(result, is_complex ? QN_C128 : QN_F64, found, room * sizeof *found))
        compare(checker, found, expected, count, tolerance);
    free(expected);
}

static void run_case(qi_checker *checker, const qi_case *c, qi_sample in, qi_input_form form)
{
    qn_context *ctx = checker->ctx;
    const qn_dtype dtype = checker->result.dtype;
    double *values = calloc(2 * (size_t)in.count, sizeof *values);
    if (!values) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return;
    }
    draw_values(dtype, 1, in.count, values);
    draw_values(dtype, 2, in.count, values + in.count);
    in.a = values;
    in.b = values + in.count;
    qn_array a = make_input(ctx, &in, in.a, dtype, form);
    qn_array b = make_input(ctx, &in, in.b, dtype, form);
    const qn_arg args[] = {qn_arg_array(a), qn_arg_array(b), qn_arg_int(in.count)};
    qn_array result =
        c->run ? c->run(a, b)
               : qn_formula(ctx, c->formula, (const char *const[]){"a", "b", "n"}, args, 3);
    if (!ctx->status)
        compare_with_reference(checker, c, &in, result);
    free(values);
}

static void check_case(qi_checker *checker, const qi_case *c, qn_dtype dtype, qi_input_form form)
{
    qi_sample in = {qi_max(c->rows, 1), c->columns};
    if (c->columns == QI_LONG)
        in.columns = qi_is_small_device(checker->ctx) ? LONG_VECTOR_ON_SMALL_DEVICE : LONG_VECTOR;
    in.count = in.rows * in.columns;

    char rows[32] = "", inputs[64];
    if (in.rows > 1)
        qi_print(rows, sizeof rows, "%lld x ", (long long)in.rows);
    const char *adjective = form == QI_INPUT_LAZY ? "lazy" : "strided";
    qi_print(inputs, sizeof inputs, "%s%lld, %s", rows, (long long)in.columns,
             form == QI_INPUT_DENSE ? "dense" : adjective);

    if (!qi_check_start(checker, (qi_check){c->formula, inputs, dtype, c->needs, c->large}))
        return;
    run_case(checker, c, in, form);
    qi_check_end(checker);
    checker->hopeless |= c->vital && checker->result.outcome == QN_CHECK_WRONG;
}

void qi_check_cases(qi_checker *checker, const qi_case *cases)
{
    for (const qi_case *c = cases; c->formula; c++) {
        for (uint32_t form = QI_INPUT_DENSE; form <= QI_INPUT_LAZY; form *= 2)
            if (!c->forms || c->forms & form)
                check_case(checker, c, c->dtypes[0], (qi_input_form)form);
        for (size_t i = 1; i < QI_COUNT(c->dtypes) && c->dtypes[i]; i++)
            check_case(checker, c, c->dtypes[i], QI_INPUT_DENSE);
    }
}
