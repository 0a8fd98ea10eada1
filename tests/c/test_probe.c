/* Properties, figures and checks as a C program gets them. */
#include "support.h"

#include "probe/decode.h"

#include <string.h>

static void keep_number(const qn_property *property, void *number)
{
    assert_int_equal(property->kind, QN_PROPERTY_NUMBER);
    assert_string_equal(property->topic, "Memory");
    *(uint64_t *)number = property->number;
}

static void one_property_by_name(void **state)
{
    qn_device_info info = {.size = sizeof info};
    uint64_t bytes = 0;
    assert_int_equal(qn_context_device(*state, &info), QN_OK);
    const char *name = "CL_DEVICE_LOCAL_MEM_SIZE";
    assert_int_equal(qn_device_properties(info.index, name, keep_number, &bytes), QN_OK);
    assert_int_equal(bytes, info.local_memory_bytes);
    assert_in_range(qn_device_platform(info.index), 0, qn_platform_count() - 1);

    assert_int_equal(qn_device_properties(0, "Memory", keep_number, NULL), QN_ERROR_UNSUPPORTED);
    assert_int_equal(qn_device_properties(0, name, NULL, NULL), QN_ERROR_ARGUMENT);
    assert_int_equal(qn_device_properties(-1, name, keep_number, NULL), QN_ERROR_NO_DEVICE);
    assert_int_equal(qn_platform_properties(99, NULL, keep_number, NULL), QN_ERROR_NO_DEVICE);
    assert_int_equal(qn_device_platform(99), -1);
}

static void assert_decodes(qi_property_form form, const void *bytes, size_t count,
                           qn_property_kind kind, const char *text)
{
    static const qi_constants NAMES = {0, {"FIRST", "SECOND"}};
    qi_text answer = {0};
    qi_decoded decoded = {0};
    qi_text_append(&answer, bytes, count);
    assert_true(
        qi_decode(&decoded, &(qi_property_row){"X", 1, form, .constants = &NAMES}, &answer));
    assert_int_equal(decoded.property.kind, kind);
    assert_string_equal(decoded.property.text, text);
    qi_decoded_free(&decoded);
    qi_text_free(&answer);
}

static void odd_answers_of_drivers(void **state)
{
    (void)state;
    assert_decodes(QI_AS_BYTES, "abc", 3, QN_PROPERTY_FAILED, "3 bytes for a number");
    assert_decodes(QI_AS_BYTES, &(uint64_t){3 << 29}, 8, QN_PROPERTY_NUMBER, "1.5 GiB");
    assert_decodes(QI_AS_FLAGS, &(uint64_t){2 | 1ull << 40}, 8, QN_PROPERTY_WORDS,
                   "SECOND, 0x10000000000");
    assert_decodes(QI_AS_CHOICE, &(uint32_t){77}, 4, QN_PROPERTY_TEXT, "0x4d");
    assert_decodes(QI_AS_NAMES, " a  b;c", 7, QN_PROPERTY_WORDS, "a, b, c");
    assert_decodes(QI_AS_VERSIONED_NAMES, "short", 5, QN_PROPERTY_WORDS, "");
    assert_decodes(QI_AS_IDENTIFIER, "0123456789abcdef", 16, QN_PROPERTY_TEXT,
                   "30313233-3435-3637-3839-616263646566");
}

static void keep_figure(const qn_figure *figure, void *value)
{
    assert_string_equal(figure->name, "launch");
    assert_int_equal(figure->state, QN_FIGURE_MEASURED);
    *(double *)value = figure->value;
}

static void peaks_are_the_figures(void **state)
{
    qn_context *ctx = *state;
    double launch = 0;
    qn_bench_options options = {sizeof options, QN_BENCH_LATENCY | QN_BENCH_LOCAL,
                                QN_BENCH_QUICK | QN_BENCH_PEAKS_ONLY, .on_figure = keep_figure,
                                .user = &launch};
    qn_bench_peaks peaks = {.size = sizeof peaks};
    assert_int_equal(qn_bench(ctx, &options, &peaks), QN_OK);
    assert_true(launch > 0 && peaks.launch_us == launch && peaks.bandwidth_gbps == 0);

    options.parts = 1 << 20;
    qn_bench(ctx, &options, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "unknown parts");
    qn_bench(ctx, NULL, &(qn_bench_peaks){0});
    assert_error(ctx, QN_ERROR_ARGUMENT, "size");
    qn_tune(ctx, &(qn_tune_options){sizeof(qn_tune_options), QN_BENCH_PEAKS_ONLY}, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "unknown flags");
}

typedef struct tally {
    int pending, passed;
} tally;

static void count_pending(const qn_check_result *check, void *counts)
{
    assert_non_null(strstr(check->inputs, ", "));
    ((tally *)counts)->pending++;
}

static void count_passed(const qn_check_result *result, void *counts)
{
    assert_string_equal(result->family, qn_check_family(7));
    ((tally *)counts)->passed += result->outcome == QN_CHECK_PASSED;
}

static void checks_leave_nothing_behind(void **state)
{
    qn_context *ctx = *state;
    tally all = {0}, rest = {0};
    qn_check_options options = {sizeof options, 1 << 7, .on_result = count_passed, .user = &all,
                                .on_pending = count_pending};
    assert_int_equal(qn_check(ctx, &options), QN_OK);
    assert_true(all.passed > 3 && all.passed == all.pending);
    options.first = 3;
    options.user = &rest;
    assert_int_equal(qn_check(ctx, &options), QN_OK);
    assert_true(rest.passed == all.passed - 3 && rest.passed == rest.pending);
    assert_int_equal(stats_of(ctx).live_handles, 0);

    options.families = 1u << 31;
    qn_check(ctx, &options);
    assert_error(ctx, QN_ERROR_ARGUMENT, "unknown families");
    assert_int_equal(qn_check(NULL, NULL), QN_ERROR_HANDLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(one_property_by_name),
        cmocka_unit_test(odd_answers_of_drivers),
        CONTEXT_TEST(peaks_are_the_figures),
        CONTEXT_TEST(checks_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
