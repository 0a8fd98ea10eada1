/* Quern's side of the core workloads, written as a C user would. */
#include <quern/quern.h>

QN_API qn_array bench_formula(qn_context *ctx, const char *formula, const char *const *names,
                              const qn_arg *args, size_t count, double *item)
{
    qn_array result = qn_formula(ctx, formula, names, args, count);
    if (item) {
        *item = qn_item(result);
    } else {
        qn_eval(result);
        qn_finish(ctx);
    }
    return result;
}

QN_API qn_array bench_small_adds(qn_array a, qn_array b, int steps)
{
    qn_array sum = qn_copy(a);
    for (int i = 0; i < steps; i++) {
        qn_array next = qn_eval(qn_add(sum, b));
        qn_free(sum);
        sum = next;
    }
    qn_finish(a.context);
    return sum;
}

QN_API double bench_small_dots(qn_array a, qn_array b, int steps)
{
    double total = 0;
    for (int i = 0; i < steps; i++) {
        qn_array product = qn_dot(a, b);
        total += qn_item(product);
        qn_free(product);
    }
    return total;
}

QN_API qn_array bench_repeat(qn_routine routine, int64_t count, const qn_array *inputs,
                             qn_array *outputs, size_t output_count)
{
    qn_routine_repeat(routine, count, inputs, outputs);
    qn_finish(routine.context);
    return outputs[output_count - 1];
}

/* Builds a + b again and again, and computes only the last. */
QN_API qn_array bench_build_sums(qn_array a, qn_array b, int count)
{
    for (int i = 1; i < count; i++)
        qn_free(qn_add(a, b));
    qn_array sum = qn_eval(qn_add(a, b));
    qn_finish(a.context);
    return sum;
}
