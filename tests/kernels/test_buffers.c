/* Raw buffers, events and profiles. */
#include "files.h"

#include <math.h>
#include <string.h>

static const char DOUBLE[] = "kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }";

#define assert_ints(buffer, ...)                                                             \
    assert_values(qn_buffer_to_array(buffer, QN_I32, QN_SHAPE(qn_buffer_bytes(buffer) / 4)), \
                  __VA_ARGS__)

static void commands_take_effect_in_order(void **state)
{
    qn_context *ctx = *state;
    int32_t data[] = {1, 2, 3}, seven = 7;
    qn_buffer a = qn_buffer_from_host(ctx, data, sizeof data), b = qn_buffer_create(ctx, 20);
    data[0] = 9;
    qn_buffer_fill(b, 0, 20, &seven, sizeof seven);
    qn_buffer_copy(b, 4, a, 0, 8);
    qn_buffer_write(b, 16, data, 4);
    qn_array snapshot = qn_buffer_to_array(b, QN_I32, QN_SHAPE(2));
    QN_LAUNCH(qn_kernel_from_source(ctx, DOUBLE, NULL), QN_GRID(5), b);
    qn_buffer_read(b, 8, data, sizeof data);
    assert_true(data[0] == 4 && data[1] == 14 && data[2] == 18);
    assert_values(snapshot, 7, 1);
    assert_values(qn_astype(qn_buffer_to_array(b, QN_BOOL, QN_SHAPE(2)), QN_U8), 1, 0);
    assert_ints(qn_buffer_from_array(qn_flip(snapshot)), 1, 7);
}

static void transfers_need_not_block(void **state)
{
    qn_context *ctx = *state;
    int32_t up[] = {1, 2}, down[2] = {0};
    qn_buffer buffer = qn_buffer_create(ctx, sizeof up);
    qn_event written = qn_buffer_write_async(buffer, 0, up, sizeof up);
    qn_event read = qn_buffer_read_async(buffer, 0, down, sizeof down);
    qn_event_wait(read);
    assert_true(qn_event_is_done(written) && down[1] == 2);
    void *address;
    qn_event_wait(qn_buffer_map_async(buffer, 4, 4, QN_MAP_READ | QN_MAP_WRITE, &address));
    assert_ok(ctx);
    *(int32_t *)address += 10;
    QN_LAUNCH(qn_kernel_from_source(ctx, DOUBLE, NULL), QN_GRID(2), buffer);
    assert_error(ctx, QN_ERROR_HANDLE, "the buffer is mapped");
    qn_buffer_unmap(buffer);
    assert_ints(buffer, 1, 12);
    const int32_t *mapped = qn_buffer_map(buffer, 0, 8, QN_MAP_READ);
    assert_true(mapped && mapped[1] == 12);
    assert_int_equal(qn_event_wait(qn_buffer_read_async(qn_buffer_create(ctx, 0), 0, NULL, 0)),
                     QN_OK);
}

static void bad_regions_are_refused(void **state)
{
    qn_context *ctx = *state;
    char data[16] = "";
    qn_buffer buffer = qn_buffer_create(ctx, 12);
    qn_buffer_read(buffer, 4, data, 9);
    assert_error(ctx, QN_ERROR_INDEX, "9 bytes at offset 4 do not fit a buffer of 12");
    qn_buffer_write(buffer, SIZE_MAX, data, 2);
    assert_error(ctx, QN_ERROR_INDEX, "do not fit");
    qn_buffer_write(buffer, 0, NULL, 2);
    assert_error(ctx, QN_ERROR_ARGUMENT, "NULL");
    qn_buffer_copy(buffer, 0, buffer, 4, 8);
    assert_error(ctx, QN_ERROR_ARGUMENT, "overlap");
    qn_buffer_fill(buffer, 0, 12, data, 3);
    assert_error(ctx, QN_ERROR_ARGUMENT, "power of two");
    qn_buffer_fill(buffer, 0, 12, data, 8);
    assert_error(ctx, QN_ERROR_ARGUMENT, "divides");
    qn_buffer_to_array(buffer, QN_F32, QN_SHAPE(4));
    assert_error(ctx, QN_ERROR_INDEX, "16 bytes");
    qn_buffer_unmap(buffer);
    assert_error(ctx, QN_ERROR_ARGUMENT, "not mapped");
    assert_null(qn_buffer_map(buffer, 0, 4, 0));
    assert_error(ctx, QN_ERROR_ARGUMENT, "QN_MAP_READ");
}

static qn_profile_row row_named(qn_context *ctx, const char *name)
{
    qn_profile_row row = {.size = sizeof row};
    for (size_t i = 0; qn_profile_describe(ctx, i, &row); i++)
        if (strcmp(row.name, name) == 0)
            return row;
    return (qn_profile_row){0};
}

static void events_and_profiles_agree(void **state)
{
    qn_context *ctx = *state;
    int32_t data[100] = {0};
    qn_kernel twice = qn_kernel_from_source(ctx, DOUBLE, NULL);
    qn_profile_begin(ctx);
    qn_event all = qn_event_begin(ctx);
    qn_buffer a = qn_buffer_from_host(ctx, data, sizeof data),
              b = qn_buffer_create(ctx, sizeof data);
    qn_event launches = qn_event_begin(ctx);
    for (int i = 0; i < 1500; i++) /* more than are kept pending */
        QN_LAUNCH(twice, QN_GRID(1), a);
    qn_event_ms(launches);
    assert_error(ctx, QN_ERROR_ARGUMENT, "the event is open");
    qn_event_end(launches);
    qn_event_free(qn_event_begin(ctx));
    qn_buffer_copy(b, 0, a, 0, 40);
    qn_event read = qn_buffer_read_async(b, 0, data, 8);
    qn_event_end(all);
    const char *table = qn_profile_end(ctx);
    assert_true(strstr(table, "GB/s") && strstr(table, "\ntwice "));
    qn_profile_row kernel = row_named(ctx, "twice"), up = row_named(ctx, "upload");
    qn_profile_row copy = row_named(ctx, "copy"), down = row_named(ctx, "download");
    assert_true(kernel.calls == 1500 && kernel.bytes == 1500 * sizeof data && kernel.program);
    assert_true(up.bytes == sizeof data && copy.bytes == 80 && down.calls == 1);
    assert_true(qn_event_ms(launches) == kernel.ms && qn_event_ms(read) == down.ms);
    assert_true(fabs(qn_event_ms(all) - kernel.ms - up.ms - copy.ms - down.ms) < 1e-6);
    assert_true(qn_event_ms(qn_event_mark(ctx)) == 0);
    qn_device_info device = {.size = sizeof device};
    qn_context_device(ctx, &device);
    assert_true(kernel.ms > 0 || strstr(device.platform, "rusticl")); /* which may have no clock */
    qn_profile_end(ctx);
    assert_error(ctx, QN_ERROR_ARGUMENT, "no profile is running");
}

static void siblings_share_one_trace(void **state)
{
    setenv("QUERN_TRACE", "trace.json", 1);
    qn_context *contexts[] = {qn_open_sibling(*state), qn_open_sibling(*state)};
    setenv("QUERN_TRACE", "absent/trace.json", 1);
    qn_context *refused = qn_open_sibling(*state);
    unsetenv("QUERN_TRACE");
    assert_error(refused, QN_ERROR_FILE, "QUERN_TRACE: cannot write absent/trace.json");
    qn_close(refused);
    for (int i = 0; i < 2; i++) {
        qn_buffer_fill(qn_buffer_create(contexts[i], 4), 0, 4, "", 1);
        assert_int_equal(qn_close(contexts[i]), QN_OK);
    }
    char text[4096] = "";
    FILE *stream = fopen("trace.json", "r");
    assert_true(stream && fread(text, 1, sizeof text - 1, stream) > 0 && fclose(stream) == 0);
    const char *first = strstr(text, "\"fill\"");
    assert_true(first && strstr(first + 1, "\"fill\""));
}

static void sync_reports_a_fault_at_its_cause(void **state)
{
    setenv("QUERN_SYNC", "1", 1);
    qn_context *ctx = qn_open_sibling(*state);
    unsetenv("QUERN_SYNC");
    qn_array a = qn_eval(qn_arange(ctx, QN_I32, -2, 2, 1));
    qn_eval(qn_power(a, a));
    assert_error(ctx, QN_ERROR_ARGUMENT,
                 "qn_eval: the device found an integer raised to a negative power");
    assert_int_equal(qn_close(ctx), QN_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(commands_take_effect_in_order),
        CONTEXT_TEST(transfers_need_not_block),
        CONTEXT_TEST(bad_regions_are_refused),
        CONTEXT_TEST(events_and_profiles_agree),
        CONTEXT_TEST(siblings_share_one_trace),
        CONTEXT_TEST(sync_reports_a_fault_at_its_cause),
    };
    int failures = cmocka_run_group_tests(tests, enter_folder, leave_folder);
    close_first_context();
    return failures;
}
