/* Tables to and from the device. */
#include "io/table.h"

#include "array/schedule.h"
#include "io/decimal.h"
#include "io/encoding.h"
#include "io/npy.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 18 };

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

qn_array qi_table_load(qi_loading *loading)
{
    qn_array result = qi_no_array(loading->ctx);
    qi_text text = {0};
    qi_table table = {0};
    qi_error error;
    bool read = qi_read_text(loading->stream, loading->bytes, &text, &error) &&
                qi_table_open(&table, text.data, &loading->options, &error) &&
                (loading->names || qi_table_read(&table, &error));
    if (read && loading->names)
        qi_table_names(&table, loading->names);
    qi_text_free(&text);
    if (!read)
        qi_raise(loading->ctx, error.status, "%s:%s%s", loading->path,
                 qi_is_digit(*error.message) ? "" : " ", error.message);
    else if (!loading->names)
        result = upload(loading, &table);
    qi_table_close(&table);
    return result;
}

/* One array of those to write side by side. */
typedef struct source {
    qi_buffer *buffer;
    int64_t offset;
    qn_dtype dtype;
    size_t columns;
    char *block; /* the rows that are being written */
} source;

typedef struct writer {
    const qi_saving *saving;
    char delimiter, mark;
    source *sources;
    size_t rows, columns, block_rows;
} writer;

static bool choose_marks(writer *self)
{
    const qi_saving *saving = self->saving;
    const char *extension = strrchr(saving->path, '.');
    char marks[2];
    qi_error error;
    if (!qi_table_marks(saving->options.delimiter, saving->options.decimal, marks, &error))
        return qi_fail_in(saving, &error);
    self->mark = (char)(marks[1] ? marks[1] : '.');
    self->delimiter = (char)(marks[0]                             ? marks[0]
                             : qi_equal_folded(extension, ".tsv") ? '\t'
                             : qi_equal_folded(extension, ".txt") ? ' '
                             : self->mark == ','                  ? ';'
                                                                  : ',');
    return true;
}

static bool check_source(writer *self, const qi_node *node, size_t index)
{
    const qi_saving *saving = self->saving;
    const qn_shape *shape = &node->layout.shape;
    size_t rows = shape->rank ? (size_t)shape->dims[0] : 1;
    if (qi_is_complex(node->dtype))
        return qi_fail(saving->ctx, QN_ERROR_TYPE,
                       "%s: a table holds no complex numbers; save the real and imaginary parts "
                       "as two columns, or use .npy",
                       saving->path);
    if (shape->rank > 2)
        return qi_fail(saving->ctx, QN_ERROR_SHAPE,
                       "%s: a table has rows and columns, and the array has shape %s; reshape it, "
                       "or use .npy",
                       saving->path, qi_shape_show(shape).text);
    if ((saving->names && shape->rank == 2) || (index && rows != self->rows))
        return qi_fail(saving->ctx, QN_ERROR_SHAPE,
                       "%s: columns are vectors of one length, and array %zu has shape %s",
                       saving->path, index, qi_shape_show(shape).text);
    self->rows = rows;
    self->sources[index].dtype = node->dtype;
    self->sources[index].columns = shape->rank == 2 ? (size_t)shape->dims[1] : 1;
    self->columns += self->sources[index].columns;
    return true;
}

static bool prepare(writer *self)
{
    qn_context *ctx = self->saving->ctx;
    for (size_t i = 0; i < self->saving->count && !ctx->status; i++) {
        qi_node *node = qi_read(ctx, self->saving->arrays[i]);
        if (node && check_source(self, node, i))
            self->sources[i].buffer = qi_computed(ctx, node, &self->sources[i].offset);
        qi_node_release(node);
    }
    self->rows = self->columns ? self->rows : 0;
    self->block_rows = (size_t)qi_min(
        (int64_t)self->rows, qi_divide_up(BLOCK_ELEMENTS, qi_max((int64_t)self->columns, 1)));
    for (size_t i = 0; i < self->saving->count && !ctx->status; i++) {
        source *from = &self->sources[i];
        from->block = qi_scope_own(
            ctx, calloc(self->block_rows * from->columns + 1, qi_types[from->dtype].size));
    }
    return !ctx->status;
}

static void write_header(const writer *self)
{
    const qi_saving *saving = self->saving;
    for (size_t i = 0; i < saving->count; i++) {
        const char *name = saving->names[i];
        bool quoted = strpbrk(name, ",;|\t \"#`\r\n") || strchr(name, self->delimiter);
        fputs(quoted ? "\"" : "", saving->stream);
        for (; *name; name++) {
            if (*name == '"')
                fputc('"', saving->stream);
            fputc(*name, saving->stream);
        }
        fputs(quoted ? "\"" : "", saving->stream);
        fputc(i + 1 < saving->count ? self->delimiter : '\n', saving->stream);
    }
}

static void write_cell(const writer *self, qi_scalar value, bool last)
{
    char room[QI_DECIMAL_ROOM + 4], *text = room + 1;
    size_t length = qi_decimal_write(text, value, self->mark);
    bool marked = strchr(text, self->mark);
    double other;
    /* With a fourth decimal, nobody can take 1,125 for a thousand and more. */
    if (marked && (self->mark == ',' || self->delimiter == ';') && !strchr(text, 'e') &&
        qi_decimal_read(text, text + length, self->mark == ',' ? '.' : ',', &other))
        text[length++] = '0';
    if (marked && self->mark == ',' && (self->delimiter == ',' || self->columns == 1)) {
        *--text = '"';
        text[++length] = '"';
        length++;
    }
    text[length++] = (char)(last ? '\n' : self->delimiter);
    fwrite(text, 1, length, self->saving->stream);
}

static bool write_block(const writer *self, size_t first, size_t rows)
{
    const qi_saving *saving = self->saving;
    for (const source *from = self->sources; from < self->sources + saving->count; from++) {
        size_t size = qi_types[from->dtype].size;
        if (!qi_download(saving->ctx, from->block, from->buffer,
                         ((size_t)from->offset + first * from->columns) * size,
                         rows * from->columns * size))
            return false;
    }
    for (size_t row = 0; row < rows; row++) {
        size_t written = 0;
        for (const source *from = self->sources; from < self->sources + saving->count; from++) {
            size_t size = qi_types[from->dtype].size;
            for (size_t i = row * from->columns; i < (row + 1) * from->columns; i++)
                write_cell(self, qi_scalar_load(from->dtype, from->block + i * size),
                           ++written == self->columns);
        }
    }
    return !ferror(saving->stream);
}

void qi_table_save(const qi_saving *saving)
{
    writer self = {saving};
    self.sources = qi_scope_own(saving->ctx, calloc(saving->count, sizeof *self.sources));
    if (!self.sources)
        return;
    bool going = choose_marks(&self) && prepare(&self);
    if (going && saving->names)
        write_header(&self);
    for (size_t row = 0; going && row < self.rows; row += self.block_rows)
        going = write_block(&self, row,
                            self.rows - row < self.block_rows ? self.rows - row : self.block_rows);
    for (size_t i = 0; i < saving->count; i++)
        qi_buffer_release(self.sources[i].buffer);
}
