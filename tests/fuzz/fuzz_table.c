/* Fuzzes the reader of tables. The last two bytes of the input pick the options. */
#include "io/decimal.h"
#include "io/encoding.h"
#include "io/table.h"
#include "support.h"

#include <math.h>
#include <string.h>

static qn_load_options options_from(unsigned bits)
{
    static const char *const PARTS[] = {NULL, "x", "1", "Y,x"};
    static const char *const DELIMITERS[] = {NULL, NULL, NULL, NULL, ",", ";", "\t", " "};
    static const char *const DECIMALS[] = {NULL, NULL, ".", ","};
    static const uint32_t FLAGS[] = {0, 0, QN_LOAD_HEADER, QN_LOAD_NO_HEADER};
    static const qn_dtype DTYPES[] = {QN_F64, QN_C64, QN_I64, QN_U8};
    static const char *const COMMENTS[] = {NULL, NULL, "", ";"};
    return (qn_load_options){.part = PARTS[bits & 3],
                             .delimiter = DELIMITERS[bits >> 2 & 7],
                             .decimal = DECIMALS[bits >> 5 & 3],
                             .flags = FLAGS[bits >> 7 & 3],
                             .table_dtype = DTYPES[bits >> 9 & 3],
                             .comment = COMMENTS[bits >> 11 & 3],
                             .missing = bits >> 13 & 1 ? "-1" : NULL,
                             .skip_lines = bits >> 14 & 1,
                             .skip_units = (bits >> 7 & 3) == 1,
                             .skip_footer = bits >> 15};
}

/* Wherever libc and the table's own reader both see a number, they must see the same. */
static void compare_with_libc(const char *text)
{
    for (size_t length; *text; text += length + !length) {
        char *end;
        double ours;
        length = strspn(text, "0123456789+-.e");
        if (length && qi_decimal_read(text, text + length, '.', &ours)) {
            double theirs = strtod(text, &end);
            REQUIRE(end != text + length || (ours == theirs && signbit(ours) == signbit(theirs)));
        }
    }
}

static void read_table(char *text, const qn_load_options *options)
{
    qi_table table;
    qi_error error = {0};
    qi_text names = {0};
    if (qi_table_open(&table, text, options, &error) && qi_table_read(&table, &error)) {
        REQUIRE(table.row_count && table.chosen_count && table.values);
        qi_table_names(&table, &names);
    } else {
        require_reason(&error);
    }
    qi_text_free(&names);
    qi_table_close(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    qn_load_options options = options_from((unsigned)data[size - 2] << 8 | data[size - 1]);
    FILE *stream = as_stream(data, size - 2);
    qi_text text = {0};
    qi_error error = {0};
    if (qi_read_text(stream, (int64_t)size - 2, &options.encoding, &text, &error)) {
        /* In a block of its own size, so that reading past either end shows. */
        char *exact = as_string((const uint8_t *)qi_text_string(&text), text.length);
        compare_with_libc(exact);
        read_table(exact, &options);
        free(exact);
    } else {
        require_reason(&error);
    }
    qi_text_free(&text);
    fclose(stream);
    return 0;
}
