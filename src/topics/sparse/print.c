/* Lays a sparse matrix out as SciPy's print does. */
#include "array/numerals.h"
#include "runtime/transfer.h"
#include "topics/sparse/matrix.h"

#include <quern/view.h>
#include <stdlib.h>

enum { MOST_SHOWN = 50 };

static void add_entries(qn_context *ctx, const qi_csr *csr, const int32_t *offsets, int32_t first,
                        int32_t count, int precision, qi_text *text)
{
    int32_t columns[MOST_SHOWN], row = 0;
    char values[MOST_SHOWN * 16];
    qn_dtype dtype = csr->values->dtype;
    if (qn_to_host(qn_slice(qi_csr_values(ctx, csr), 0, first, first + count, 1), dtype, values,
                   sizeof values) ||
        !qi_download(ctx, columns, csr->pattern->indices, (size_t)first * sizeof *columns,
                     (size_t)count * sizeof *columns))
        return;
    for (int32_t i = 0; i < count; i++) {
        while (offsets[row + 1] <= first + i)
            row++;
        qi_text_add(text, "\n  (%d, %d)\t", row, columns[i]);
        qi_add_single(text, qi_scalar_load(dtype, values + (size_t)i * qi_types[dtype].size),
                      precision);
    }
}

void qi_sparse_format(qn_array a, int precision, qi_text *text)
{
    qn_context *ctx = a.context;
    qi_csr csr;
    if (!qi_csr_of(ctx, a, &csr))
        return;
    int32_t rows = csr.pattern->rows, count = csr.pattern->count, half = MOST_SHOWN / 2;
    qi_text_add(text,
                "<Compressed Sparse Row sparse array of dtype '%s'\n"
                "\twith %d stored elements and shape (%d, %d)>",
                qi_types[csr.values->dtype].name, count, rows, csr.pattern->columns);
    int32_t *offsets = count ? qi_host_list(ctx, rows, sizeof *offsets) : NULL;
    if (offsets &&
        qi_download(ctx, offsets, csr.pattern->offsets, 0, ((size_t)rows + 1) * sizeof *offsets)) {
        qi_text_put(text, "\n  Coords\tValues");
        add_entries(ctx, &csr, offsets, 0, count > MOST_SHOWN ? half : count, precision, text);
        if (count > MOST_SHOWN) {
            qi_text_put(text, "\n  :\t:");
            add_entries(ctx, &csr, offsets, count - half, half, precision, text);
        }
    }
    free(offsets);
}
