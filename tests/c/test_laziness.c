/* Laziness has no traps: bounds on programs, launches, memory and waits in ordinary loops. */
#include "support.h"

#include <stdio.h>
#include <string.h>

enum { MILLION = 1 << 20, MEGABYTE = 1 << 20 };

/* A computed float32 vector of 4 MB. */
static qn_array large(qn_context *ctx)
{
    return qn_eval(qn_full(ctx, QN_F32, QN_SHAPE(MILLION), 1));
}

static void carried_value_needs_few_programs(void **state)
{
    qn_context *ctx = *state;
    qn_array w = large(ctx), m = qn_zeros_like(w);
    qn_context_reset_stats(ctx);
    qn_scope step = qn_scope_begin(ctx);
    double expected = 1, momentum = 0;
    for (int i = 0; i < 110; i++) {
        qn_scope_reset(step);
        qn_array next = qn_keep(QN_EXPR("0.9 * m + w", m, w));
        qn_free(m);
        m = next;
        qn_assign(w, QN_EXPR("w - 0.1 * m", w, m));
        momentum = 0.9 * momentum + expected;
        expected -= 0.1 * momentum;
    }
    assert_in_range(stats_of(ctx).compiles, 0, 4);
    assert_in_range(stats_of(ctx).peak_bytes, 0, 24 * MEGABYTE);
    assert_near(qn_index(w, 0, 5), 1e-3, expected);
}

static void small_results_pin_no_large_input(void **state)
{
    (void)state;
    qn_context_options options = {sizeof options, .memory_limit = 256 * MEGABYTE};
    qn_context *ctx = qn_open_with(&options);
    qn_array u = large(ctx), sums[200];
    qn_scope step = qn_scope_begin(ctx);
    for (int i = 0; i < 200; i++) {
        qn_scope_reset(step);
        qn_assign(u, QN_EXPR("u * 0.999", u));
        sums[i] = qn_keep(QN_EXPR("sum(u * u)", u));
    }
    assert_in_range(stats_of(ctx).peak_bytes, 0, 32 * MEGABYTE);
    assert_near(sums[0], 1e-5, 0.999 * 0.999 * MILLION);
    assert_int_equal(qn_close(ctx), QN_OK);
}

static void masked_results_pin_no_large_input(void **state)
{
    qn_context *ctx = *state;
    qn_array u = large(ctx), probes[60];
    qn_array m = qn_eval(QN_EXPR("arange(len(u)) == 7", u));
    qn_scope step = qn_scope_begin(ctx);
    for (int i = 0; i < 60; i++) {
        qn_scope_reset(step);
        qn_assign(u, QN_EXPR("u + 1", u));
        probes[i] = qn_keep(QN_EXPR("u[m]", u, m));
    }
    assert_in_range(stats_of(ctx).peak_bytes, 0, 48 * MEGABYTE);
    assert_values(probes[0], 2);
    assert_values(probes[59], 61);
}

static uint64_t peak_of_rebinding(qn_array x, int times)
{
    static const char STEP[] = "x = cumsum(x) / 1e6;";
    char formula[100 * sizeof STEP] = "";
    for (int i = 0; i < times; i++)
        memcpy(formula + i * strlen(STEP), STEP, sizeof STEP);
    qn_context_reset_stats(x.context);
    qn_free(
        qn_eval(qn_formula(NULL, formula, (const char *[]){"x"}, (qn_arg[]){qn_arg_array(x)}, 1)));
    return stats_of(x.context).peak_bytes;
}

static void rebound_name_frees_its_old_value(void **state)
{
    qn_array x = large(*state);
    uint64_t few = peak_of_rebinding(x, 3);
    assert_in_range(peak_of_rebinding(x, 100), 0, few + MEGABYTE);
}

static size_t count_in(const char *text, const char *end, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)) && (!end || text < end); text++)
        count++;
    return count;
}

/* The time to compile a kernel follows the number of functions in it, which is bounded here. */
static void scalar_chain_makes_short_kernels(void **state)
{
    qn_context *ctx = *state;
    qn_array a = qn_eval(qn_full(ctx, QN_F32, QN_SHAPE(50, 50), 0.5)), t = qn_scalar(ctx, 0);
    qn_context_reset_stats(ctx);
    qn_explain_begin(ctx);
    for (int step = 0; step < 2000; step++) {
        int i = step % 50;
        qn_array next = QN_EXPR("t + tanh(a[i, i])", t, a, i);
        qn_free(t);
        t = next;
    }
    assert_near(t, 1e-3, 2000 * 0.46211716);
    const char *text = qn_explain_end(ctx);
    assert_true(count_in(text, NULL, "tanh(") > 0);
    for (const char *at = text; (at = strstr(at, "QI_KERNEL(")); at++)
        assert_in_range(count_in(at, strstr(at + 1, "QI_KERNEL("), "tanh("), 0, 32);
    assert_in_range(stats_of(ctx).compiles, 1, 8);
}

static void assert_in_place(qn_array target, qn_array value, uint64_t launches)
{
    qn_context *ctx = target.context;
    qn_context_reset_stats(ctx);
    uint64_t live = stats_of(ctx).live_bytes;
    qn_assign(target, value);
    assert_int_equal(stats_of(ctx).launches, launches);
    assert_int_equal(stats_of(ctx).copies, 0);
    assert_int_equal(stats_of(ctx).peak_bytes, live);
}

static void write_that_reads_its_array_is_in_place(void **state)
{
    qn_context *ctx = *state;
    qn_array a = qn_eval(QN_EXPR("arange(2**20, dtype=float32).reshape(-1, 2)", ctx));
    qn_scope temporaries = qn_scope_begin(ctx);
    assert_in_place(QN_EXPR("a[1:]", a), QN_EXPR("a[1:] + 1", a), 1);
    qn_scope_reset(temporaries);
    assert_in_place(QN_EXPR("a[:, 0]", a), QN_EXPR("a[:, 1]", a), 1);
    qn_scope_reset(temporaries);
    assert_in_place(QN_EXPR("a[1:]", a), QN_EXPR("a[1:]", a), 0);
    qn_scope_reset(temporaries);
    assert_in_place(a, QN_EXPR("a + 1", a), 1);
    assert_values(QN_EXPR("a[:3]", a), 2, 2, 5, 5, 7, 7);
}

static void copies_are_shown(void **state)
{
    qn_context *ctx = *state;
    qn_array a = large(ctx), copy = qn_copy(a);
    qn_context_reset_stats(ctx);
    qn_explain_begin(ctx);
    qn_fill(qn_index(a, 0, 0), 5);
    assert_non_null(strstr(qn_explain_end(ctx), "copy"));
    assert_int_equal(stats_of(ctx).copies, 1);
    assert_int_equal(stats_of(ctx).copied_bytes, 4 * MEGABYTE);
    assert_values(qn_index(copy, 0, 0), 1);
}

static void assert_one_kernel_and_no_wait(qn_context *ctx)
{
    assert_int_equal(stats_of(ctx).launches, 1);
    assert_int_equal(stats_of(ctx).downloaded_bytes, 0);
    qn_context_reset_stats(ctx);
}

static void masked_step(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    const qn_at m = qn_at_array(in[2]);
    out[0] = qn_copy(in[0]);
    qn_assign_masked(out[0], m.array,
                     qn_add(qn_square(qn_subscript(out[0], &m, 1)), qn_subscript(in[1], &m, 1)));
}

static void masked_write_is_one_kernel(void **state)
{
    qn_context *ctx = *state;
    qn_array z = FLOATS(ctx, 1, 2, 3), c = FLOATS(ctx, 1, 0, -1), m = qn_eval(QN_EXPR("c != 0", c));
    qn_array in[] = {z, c, m}, out;
    qn_context_reset_stats(ctx);
    qn_array by_formula = qn_eval(QN_EXPR("z[m] = z[m]**2 + c[m]", z, c, m));
    assert_one_kernel_and_no_wait(ctx);
    qn_array by_two_masks = qn_eval(QN_EXPR("z[c != 0] += c[c != 0]", z, c));
    assert_one_kernel_and_no_wait(ctx);
    masked_step(ctx, in, &out, NULL);
    assert_one_kernel_and_no_wait(ctx);
    assert_values(out, 2, 2, 8);
    qn_context_reset_stats(ctx);
    qn_routine_run(qn_compile(ctx, masked_step, 3, 1, NULL), in, &out);
    assert_one_kernel_and_no_wait(ctx);
    assert_values(out, 2, 2, 8);
    assert_values(by_formula, 2, 2, 8);
    assert_values(by_two_masks, 2, 2, 2);
    assert_values(z, 1, 2, 3);
}

static void add_outside(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx;
    out[0] = qn_add(in[0], *(qn_array *)user);
}

static void mask_is_counted_once(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), m = QN_EXPR("a != 2", a), first = QN_EXPR("a[m]", a, m), out;
    qn_routine_run(qn_compile(ctx, add_outside, 1, 1, &first), (qn_array[]){FLOATS(ctx, 5)}, &out);
    assert_values(out, 6, 8);
    qn_free(first);
    qn_context_reset_stats(ctx);
    assert_int_equal(qn_size(QN_EXPR("(a * 2)[m]", a, m)), 2);
    assert_one_kernel_and_no_wait(ctx);
    qn_fill(m, 1);
    assert_values(QN_EXPR("a[m]", a, m), 1, 2, 3);
}

static void repeated_and_dead_work_is_dropped(void **state)
{
    qn_context *ctx = *state;
    qn_array x = qn_reshape(FLOATS(ctx, 1, 2, 3, 4), QN_SHAPE(2, 2)), w = x;
    qn_context_reset_stats(ctx);
    qn_eval(QN_EXPR("y = x @ w; x", x, w));
    assert_int_equal(stats_of(ctx).launches, 0);
    qn_eval(QN_EXPR("2 * (x @ w)", x, w));
    uint64_t once = stats_of(ctx).launches;
    assert_values(QN_EXPR("x @ w + x @ w", x, w), 14, 20, 30, 44);
    assert_int_equal(stats_of(ctx).launches, 2 * once);
}

static void integer_literals_share_a_kernel(void **state)
{
    qn_context *ctx = *state;
    qn_array a = qn_from_host(ctx, QN_I16, QN_SHAPE(2), (const int16_t[]){1, 2}, 4);
    assert_values(QN_EXPR("a + 101", a), 102, 103);
    qn_context_reset_stats(ctx);
    assert_values(QN_EXPR("a + 102", a), 103, 104);
    assert_int_equal(stats_of(ctx).compiles + stats_of(ctx).disk_hits, 0);
}

static void spoiled_result_stays_invalid(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2), s = QN_EXPR("sum(a[[0, 5]])", a);
    for (int read = 0; read < 2; read++) {
        qn_item(s);
        assert_error(ctx, QN_ERROR_INDEX, "");
    }
}

/* Each comparison is one that a compiler may fold if it takes signed overflow never to happen. */
static void overflow_is_not_assumed_away(void **state)
{
    qn_context *ctx = *state;
    const int32_t ends[] = {INT32_MIN, 5, INT32_MAX};
    qn_array a = qn_from_host(ctx, QN_I32, QN_SHAPE(3), ends, sizeof ends);
    assert_values(
        QN_EXPR("(abs(a) < 0) + 2 * (a + 1 < a) + 4 * (a - 1 > a) + 8 * (-a == a)"
                " + 16 * (a * 2 // 2 != a) + 32 * (a << 1 >> 1 != a) + 64 * (a // -1 == a)",
                a),
        125, 0, 50);
    /* OpenCL C computes with one short or char as an int. */
    assert_values(QN_EXPR("s = astype(a[2] % 65536, uint16); t = astype(a[2] % 32768, int16);"
                          "(s * s == 1) + 2 * (s**2 == 1) + 4 * (t * t == 1) + 8 * (-t * -t == 1)"
                          " + 16 * (int32(s * s) == 1)",
                          a),
                  31);
}

static void pick_row(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    out[0] = qn_subscript(in[0], (qn_at[]){qn_at_array(in[1]), qn_at_slice(1, QN_NONE, 1)}, 2);
}

static void copies_are_no_views(void **state)
{
    qn_context *ctx = *state;
    qn_array a = qn_reshape(FLOATS(ctx, 1, 2, 3, 4), QN_SHAPE(2, 2)), row;
    qn_routine pick = qn_compile(ctx, pick_row, 2, 1, NULL);
    for (int i = 0; i < 2; i++) {
        qn_routine_run(pick, (qn_array[]){a, qn_scalar_int(ctx, i)}, &row);
        assert_values(row, 2 + 2 * i);
    }
    assert_int_equal(stats_of(ctx).traces, 1);
    qn_context_reset_stats(ctx);
    qn_array flat = QN_EXPR("a.flatten()", a), corner = QN_EXPR("a[0, 0]", a);
    row = QN_EXPR("a[argmax(a[:, 0])]", a);
    assert_int_equal(stats_of(ctx).launches + stats_of(ctx).downloaded_bytes, 0);
    qn_fill(a, 9);
    assert_values(flat, 1, 2, 3, 4);
    assert_values(row, 3, 4);
    assert_values(corner, 9);
}

static void refused_value_leaves_the_target(void **state)
{
    qn_context *ctx = *state;
    qn_array target = qn_reshape(FLOATS(ctx, 1, 2, 3, 4), QN_SHAPE(2, 2));
    qn_array m = QN_EXPR("target[:, 0] > 0", target);
    qn_array values[] = {QN_EXPR("eye_array(2)", ctx), FLOATS(ctx, 5), FLOATS(ctx, 6)};
    qn_map(values[1], QN_MAP_READ);
    qn_free(values[2]);
    for (int i = 0; i < 6; i++) {
        qn_array value = values[i / 2];
        assert_int_not_equal(i % 2 ? qn_assign_masked(target, m, value) : qn_assign(target, value),
                             QN_OK);
        qn_error_clear(ctx);
        assert_values(target, 1, 2, 3, 4);
    }
}

static void weak_scalar_stays_weak(void **state)
{
    qn_context *ctx = *state;
    qn_array s = qn_scalar_int(ctx, 3), a = qn_from_host(ctx, QN_I8, QN_SHAPE(1), "\2", 1);
    bool is_long = qn_dtype_of(s) == QN_I64;
    const void *mapped = qn_map(s, QN_MAP_READ);
    assert_non_null(mapped);
    assert_int_equal(is_long ? *(const int64_t *)mapped : *(const int32_t *)mapped, 3);
    qn_unmap(s);
    char source[128];
    snprintf(source, sizeof source,
             "kernel void get(global char *a, global const %s *s) { *a = *s; }",
             is_long ? "long" : "int");
    QN_LAUNCH(qn_kernel_from_source(ctx, source, "get"), QN_GRID(1), a, s);
    assert_int_equal(qn_dtype_of(qn_multiply(a, s)), QN_I8);
    assert_values(qn_multiply(a, s), 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(carried_value_needs_few_programs),
        CONTEXT_TEST(small_results_pin_no_large_input),
        CONTEXT_TEST(masked_results_pin_no_large_input),
        CONTEXT_TEST(rebound_name_frees_its_old_value),
        CONTEXT_TEST(scalar_chain_makes_short_kernels),
        CONTEXT_TEST(write_that_reads_its_array_is_in_place),
        CONTEXT_TEST(copies_are_shown),
        CONTEXT_TEST(masked_write_is_one_kernel),
        CONTEXT_TEST(mask_is_counted_once),
        CONTEXT_TEST(repeated_and_dead_work_is_dropped),
        CONTEXT_TEST(integer_literals_share_a_kernel),
        CONTEXT_TEST(spoiled_result_stays_invalid),
        CONTEXT_TEST(overflow_is_not_assumed_away),
        CONTEXT_TEST(copies_are_no_views),
        CONTEXT_TEST(refused_value_leaves_the_target),
        CONTEXT_TEST(weak_scalar_stays_weak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
