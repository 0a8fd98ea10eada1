/* Loads a table as an array. */
#include "io/encoding.h"
#include "io/npy.h"
#include "io/table.h"

#include <string.h>

static qn_array upload(const qi_loading *loading, const qi_table *table)
{
    qn_context *ctx = loading->ctx;
    qn_dtype dtype = qi_loaded_type(loading, table->dtype);
    size_t count = table->row_count * table->chosen_count;
    qn_shape shape = {
        table->chosen_count > 1 ? 2 : 1,
        {(int64_t)table->row_count, table->chosen_count > 1 ? (int64_t)table->chosen_count : 0}};
    if (!dtype ||
        (dtype != table->dtype &&
         !qi_narrow_elements(loading, table->values, dtype, table->values, table->dtype, count)))
        return qi_no_array(ctx);
    return qn_from_host(ctx, dtype, shape, table->values, count * qi_types[dtype].size);
}

static void give_notices(const qi_loading *loading, const qi_table *table)
{
    for (size_t i = 0; i < table->passed_count; i++) {
        const qi_passed_lines *lines = &table->passed[i];
        if (lines->first == lines->last)
            qi_notify(loading, "%s: passed over line %lld, '%s'", loading->path,
                      (long long)lines->first, lines->start.text);
        else
            qi_notify(loading, "%s: passed over lines %lld to %lld, starting with '%s'",
                      loading->path, (long long)lines->first, (long long)lines->last,
                      lines->start.text);
    }
    if (table->more_passed)
        qi_notify(loading, "%s: passed over %zu more lines", loading->path, table->more_passed);
    if (table->odd_first_line)
        qi_notify(loading, "%s: read line %lld as data; if it names the columns, pass --header",
                  loading->path, (long long)table->odd_first_line);
}

qn_array qi_table_load(qi_loading *loading)
{
    qn_array result = qi_no_array(loading->ctx);
    const char *encoding = loading->options.encoding;
    qi_text text = {0};
    qi_table table = {0};
    qi_error error;
    bool read = qi_read_text(loading->stream, loading->bytes, &encoding, &text, &error) &&
                qi_table_open(&table, text.data, &loading->options, &error) &&
                (loading->names || qi_table_read(&table, &error));
    if (read && loading->names)
        qi_table_names(&table, loading->names);
    qi_text_free(&text);
    if (!loading->options.encoding && encoding && strcmp(encoding, QI_WINDOWS_ENCODING) == 0)
        qi_notify(loading, "%s: not in UTF-8, so read as Windows-1252; --encoding names another",
                  loading->path);
    if (!read) {
        qi_raise(loading->ctx, error.status, "%s:%s%s", loading->path,
                 qi_is_digit(*error.message) ? "" : " ", error.message);
    } else if (!loading->names) {
        give_notices(loading, &table);
        result = upload(loading, &table);
    }
    qi_table_close(&table);
    return result;
}
