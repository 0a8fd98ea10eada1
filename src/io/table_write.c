/* Saves arrays as a table. */
#include "io/decimal.h"
#include "io/format.h"
#include "io/table.h"
#include "runtime/transfer.h"
#include "schedule/evaluate.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 18 };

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
    char marks[2];
    qi_error error;
    if (!qi_table_marks(saving->options.delimiter, saving->options.decimal, marks, &error))
        return qi_fail_in(saving, &error);
    self->mark = (char)(marks[1] ? marks[1] : '.');
    if (marks[0])
        self->delimiter = marks[0];
    else if (strcmp(saving->extension, ".csv") == 0)
        self->delimiter = self->mark == ',' ? ';' : ',';
    else
        self->delimiter = strcmp(saving->extension, ".tsv") == 0 ? '\t' : ' ';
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

/* Whether no reader could take the name for a number, or for an empty cell. */
static bool is_plain_word(const char *name)
{
    const qi_rows defaults = {.reads_complex = true};
    const qi_cell cell = {name, name + strlen(name)};
    bool starts_as_word = (qi_is_word(*name) && !qi_is_digit(*name)) || *name & 0x80;
    return starts_as_word && qi_cell_kind_of(&defaults, &cell) == QI_CELL_TEXT &&
           !qi_cell_is_placeholder(&defaults, &cell);
}

/* Numbers such as "1,5" are quoted in rows of data too, so quotes cannot show them to be names. */
static bool check_names(const writer *self)
{
    const qi_saving *saving = self->saving;
    for (size_t i = 0; i < saving->count; i++) {
        const char *name = saving->names[i];
        const qi_cell cell = {name, name + strlen(name)};
        if (!strchr(name, ',') || qi_cell_kind_of(&(qi_rows){0}, &cell) != QI_CELL_NUMBER)
            return true;
    }
    return qi_fail(
        saving->ctx, QN_ERROR_ARGUMENT,
        "%s: names such as '%s' would be read back as a row of numbers; add a word to one",
        saving->path, saving->names[0]);
}

/* Where any name is in doubt all are quoted, which marks the row as a header. */
static void write_header(const writer *self)
{
    const qi_saving *saving = self->saving;
    bool quotes_all = false;
    for (size_t i = 0; i < saving->count; i++)
        quotes_all |= !is_plain_word(saving->names[i]);
    for (size_t i = 0; i < saving->count; i++) {
        const char *name = saving->names[i];
        bool quoted =
            quotes_all || strpbrk(name, ",;|\t \"#`\r\n") || strchr(name, self->delimiter);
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
    bool going = choose_marks(&self) && (!saving->names || check_names(&self)) && prepare(&self);
    if (going && saving->names)
        write_header(&self);
    for (size_t row = 0; going && row < self.rows; row += self.block_rows)
        going = write_block(&self, row,
                            self.rows - row < self.block_rows ? self.rows - row : self.block_rows);
    for (size_t i = 0; i < saving->count; i++)
        qi_buffer_release(self.sources[i].buffer);
}
