/* The product of two sparse matrices on the host, row by row (Gustavson's method).
 *
 * One pass counts the entries of each row, and a second fills them in. Threads share the rows. */
#include "base/parallel.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/host.h"

#include <stdlib.h>
#include <string.h>

enum { THREAD_ENTRIES = 1 << 17, SHORT_ROW = 48 };

typedef struct multiplication {
    const qi_host_csr *a, *b;
    qi_host_csr *product;
    int parts;
    /* For each thread, a word for each column of the product. */
    int32_t *marks[QI_MAX_PARTS];
} multiplication;

int64_t qi_host_product_work(const qi_host_csr *a, const qi_host_csr *b)
{
    int64_t work = 0;
    for (int32_t at = 0; at < qi_host_count(a); at++)
        work += b->offsets[a->indices[at] + 1] - b->offsets[a->indices[at]];
    return work;
}

static int32_t first_row(const multiplication *work, int part)
{
    return (int32_t)((int64_t)work->a->rows * part / work->parts);
}

/* Counts the columns of a row of the product, and lists them if there is a list. It marks them with
 * a negative number that no other row uses. */
static int32_t find_columns(const multiplication *work, int32_t *marks, int32_t row, int32_t *list)
{
    const qi_host_csr a = *work->a, b = *work->b;
    int32_t count = 0, mark = -1 - row;
    QI_FOR_ENTRIES (i, &a, row) {
        for (int32_t j = b.offsets[a.indices[i]], end = b.offsets[a.indices[i] + 1]; j < end; j++) {
            if (marks[b.indices[j]] == mark)
                continue;
            marks[b.indices[j]] = mark;
            if (list)
                list[count] = b.indices[j];
            count++;
        }
    }
    return count;
}

static void count_rows(int part, void *user)
{
    const multiplication *work = user;
    for (int32_t row = first_row(work, part), end = first_row(work, part + 1); row < end; row++)
        work->product->offsets[row + 1] = find_columns(work, work->marks[part], row, NULL);
}

static int compare_columns(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Short rows arrive nearly in order, which suits insertion. */
static void sort_columns(int32_t *columns, int32_t count)
{
    if (count > SHORT_ROW) {
        qsort(columns, (size_t)count, sizeof *columns, compare_columns);
        return;
    }
    for (int32_t i = 1; i < count; i++) {
        int32_t column = columns[i], to = i;
        for (; to > 0 && columns[to - 1] > column; to--)
            columns[to] = columns[to - 1];
        columns[to] = column;
    }
}

static void add_terms(const multiplication *work, int32_t *positions, int32_t row)
{
    const qi_host_csr a = *work->a, b = *work->b, product = *work->product;
    QI_FOR_ENTRIES (at, &product, row)
        positions[product.indices[at]] = at;
    QI_FOR_ENTRIES (i, &a, row) {
        double complex factor = qi_host_value(&a, i);
        QI_FOR_ENTRIES (j, &b, a.indices[i]) {
            int32_t at = positions[b.indices[j]];
            if (product.parts == QI_REAL_VALUES)
                product.values[at] += creal(factor) * b.values[j];
            else
                ((double complex *)product.values)[at] += factor * qi_host_value(&b, j);
        }
    }
}

static void fill_rows(int part, void *user)
{
    const multiplication *work = user;
    int32_t *marks = work->marks[part];
    memset(marks, 0, (size_t)work->b->columns * sizeof *marks);
    for (int32_t row = first_row(work, part), end = first_row(work, part + 1); row < end; row++) {
        int32_t *columns = work->product->indices + work->product->offsets[row];
        sort_columns(columns, find_columns(work, marks, row, columns));
        if (work->product->parts != QI_PATTERN_ONLY)
            add_terms(work, marks, row);
    }
}

/* Turns the rows' lengths into offsets, and makes room for the entries. */
static bool lay_out(qn_context *ctx, qi_host_csr *product)
{
    int64_t count = 0;
    for (int32_t row = 0; row < product->rows; row++)
        count += product->offsets[row + 1];
    if (!qi_check_entry_count(ctx, count))
        return false;
    for (int32_t row = 0; row < product->rows; row++)
        product->offsets[row + 1] += product->offsets[row];
    product->indices = qi_host_list(ctx, count, sizeof *product->indices);
    product->values = qi_host_list(ctx, count * product->parts, sizeof *product->values);
    return !ctx->status;
}

bool qi_host_product(qn_context *ctx, const qi_host_csr *a, const qi_host_csr *b,
                     qi_host_csr *product)
{
    *product = (qi_host_csr){a->rows, b->columns, .parts = a->parts};
    if (ctx->status)
        return false;
    multiplication work = {a, b, product, qi_parts_for(qi_host_count(a), THREAD_ENTRIES)};
    product->offsets = qi_host_list(ctx, a->rows, sizeof *product->offsets);
    for (int part = 0; part < work.parts; part++)
        work.marks[part] = qi_host_list(ctx, b->columns, sizeof(int32_t));
    if (!ctx->status) {
        qi_in_parallel(work.parts, count_rows, &work);
        if (lay_out(ctx, product))
            qi_in_parallel(work.parts, fill_rows, &work);
    }
    for (int part = 0; part < work.parts; part++)
        free(work.marks[part]);
    return !ctx->status;
}
