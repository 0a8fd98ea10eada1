/* Zip64 archives, whose gigabytes are a hole in the file. */
#include "io/zip.h"
#include "support.h"

#include <string.h>

#define FAR ((uint64_t)5 << 30)

static const char *const NAMES[] = {"announced as large", "large", "far"};

static void write_member(qi_zip_writer *writer, const char *name, uint64_t about_bytes,
                         uint64_t hole)
{
    qi_error error;
    if (!qi_zip_begin_member(writer, name, about_bytes, &error)) {
        assert_int_equal(error.status, QN_ERROR_UNSUPPORTED);
        qi_zip_finish(writer, &error);
        skip();
    }
    assert_true(qi_zip_write(writer, name, strlen(name)));
    assert_int_equal(fseeko(writer->stream, (off_t)hole, SEEK_CUR), 0);
    writer->position += hole;
    writer->entry.bytes += hole;
    writer->entry.packed_bytes += hole;
    qi_zip_end_member(writer);
}

static void sizes_and_offsets_past_32_bits(void **state)
{
    (void)state;
    qi_zip_writer writer = {tmpfile()};
    qi_error error;
    assert_non_null(writer.stream);
    write_member(&writer, NAMES[0], FAR, 0);
    write_member(&writer, NAMES[1], FAR, FAR);
    write_member(&writer, NAMES[2], 0, 0);
    assert_true(qi_zip_finish(&writer, &error));

    qi_zip zip;
    assert_true(qi_zip_open(&zip, writer.stream, (int64_t)writer.position, &error));
    assert_int_equal(zip.count, QI_COUNT(NAMES));
    assert_true(zip.entries[2].offset > FAR);
    for (size_t i = 0; i < QI_COUNT(NAMES); i++) {
        char contents[32] = "";
        qi_source member;
        assert_string_equal(zip.entries[i].name, NAMES[i]);
        assert_true(qi_zip_open_member(&zip, &zip.entries[i], &member, &error));
        assert_int_equal(member.left, strlen(NAMES[i]) + (i == 1 ? FAR : 0));
        assert_true(qi_source_read(&member, contents, strlen(NAMES[i]), &error));
        assert_string_equal(contents, NAMES[i]);
        qi_zip_close_member(&member, false, &error);
    }
    qi_zip_close(&zip);
    assert_int_equal(fclose(writer.stream), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_and_offsets_past_32_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
