/* Uploads patterns, deals their rows into blocks, and transposes them. */
#include "topics/sparse/pattern.h"

#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_TILE = 4096,   /* entries of a block on a CPU */
    ITEM_ENTRIES = 4,    /* of a block, for each work-item elsewhere */
    PIECE_TILES = 8,     /* the length of a piece of a long row */
    LARGEST_ELEMENT = 16 /* bytes; a tile of them must fit in local memory */
};

void *qi_host_list(qn_context *ctx, int64_t count, size_t size)
{
    if (ctx->status)
        return NULL;
    void *list = (uint64_t)count < SIZE_MAX / size ? calloc((size_t)count + 1, size) : NULL;
    return list || qi_fail_memory(ctx) ? list : NULL;
}

static void destroy(qi_counted *counted)
{
    qi_pattern *pattern = (qi_pattern *)counted;
    qi_buffer *buffers[] = {pattern->offsets, pattern->indices, pattern->blocks,
                            pattern->pieces,  pattern->order,   pattern->entry_rows};
    for (size_t i = 0; i < QI_COUNT(buffers); i++)
        qi_buffer_release(buffers[i]);
    for (int i = 0; i < QI_LISTS; i++)
        qi_node_release(pattern->nodes[i]);
    if (pattern->transposed != pattern)
        qi_pattern_release(pattern->transposed);
    free(pattern);
}

qi_buffer *qi_upload_indices(qn_context *ctx, const int32_t *list, int64_t count)
{
    uint64_t bytes = (uint64_t)count * sizeof *list;
    qi_buffer *buffer =
        ctx->status ? NULL : qi_buffer_create_lasting(ctx, bytes, "a sparse matrix");
    if (buffer && qi_upload(ctx, buffer, 0, list, (size_t)bytes))
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}

static int32_t tile_for(const qi_device *device)
{
    if (device->tuning.chunks)
        return CHUNK_TILE;
    int64_t room = (int64_t)device->info.local_memory_bytes / LARGEST_ELEMENT / 2;
    return (int32_t)qi_power_below(qi_min(ITEM_ENTRIES * (int64_t)device->tuning.group_size, room));
}

/* Counts the blocks and pieces, and with the two lists, writes them too. */
static void deal(qi_pattern *pattern, const int32_t *offsets, int32_t (*blocks)[4],
                 int32_t (*pieces)[2])
{
    int32_t tile = pattern->tile, piece = PIECE_TILES * tile;
    pattern->block_count = pattern->piece_count = 0;
    for (int32_t row = 0;; pattern->block_count++) {
        int32_t first = row, start = offsets[row];
        if (blocks)
            memcpy(blocks[pattern->block_count], (int32_t[4]){row, start, pattern->piece_count},
                   sizeof *blocks);
        if (row == pattern->rows)
            return;
        while (row < pattern->rows && row - first < tile && offsets[row + 1] - start <= tile)
            row++;
        if (row > first)
            continue;
        for (row++; start < offsets[row]; start += piece, pattern->piece_count++)
            if (pieces)
                memcpy(pieces[pattern->piece_count],
                       (int32_t[2]){start, (int32_t)qi_min(start + piece, offsets[row])},
                       sizeof *pieces);
    }
}

qi_pattern *qi_pattern_create(qn_context *ctx, int32_t rows, int32_t columns,
                              const int32_t *offsets, const int32_t *indices)
{
    qi_pattern *pattern = qi_host_list(ctx, 0, sizeof *pattern);
    if (!pattern)
        return NULL;
    *pattern = (qi_pattern){{1, destroy}, rows, columns, offsets[rows]};
    pattern->tile = tile_for(&ctx->device);
    for (int32_t row = 0; row < rows; row++)
        pattern->longest = (int32_t)qi_max(pattern->longest, offsets[row + 1] - offsets[row]);
    deal(pattern, offsets, NULL, NULL);
    void *blocks = qi_host_list(ctx, pattern->block_count, sizeof(int32_t[4]));
    void *pieces = qi_host_list(ctx, pattern->piece_count, sizeof(int32_t[2]));
    if (blocks && pieces)
        deal(pattern, offsets, blocks, pieces);
    pattern->offsets = qi_upload_indices(ctx, offsets, (int64_t)rows + 1);
    pattern->indices = qi_upload_indices(ctx, indices, pattern->count);
    pattern->blocks = qi_upload_indices(ctx, blocks, 4 * ((int64_t)pattern->block_count + 1));
    pattern->pieces = qi_upload_indices(ctx, pieces, 2 * (int64_t)pattern->piece_count);
    free(blocks);
    free(pieces);
    if (!ctx->status)
        return pattern;
    qi_pattern_release(pattern);
    return NULL;
}

bool qi_pattern_download(qn_context *ctx, const qi_pattern *pattern, int32_t **offsets,
                         int32_t **indices)
{
    *offsets = qi_host_list(ctx, pattern->rows, sizeof **offsets);
    *indices = qi_host_list(ctx, pattern->count, sizeof **indices);
    return *offsets && *indices &&
           qi_download(ctx, *offsets, pattern->offsets, 0,
                       ((size_t)pattern->rows + 1) * sizeof **offsets) &&
           qi_download(ctx, *indices, pattern->indices, 0,
                       (size_t)pattern->count * sizeof **indices);
}

bool qi_pattern_list_rows(qn_context *ctx, qi_pattern *pattern)
{
    if (pattern->entry_rows)
        return true;
    int32_t *offsets = qi_host_list(ctx, pattern->rows, sizeof *offsets);
    int32_t *rows = qi_host_list(ctx, pattern->count, sizeof *rows);
    size_t bytes = ((size_t)pattern->rows + 1) * sizeof *offsets;
    if (offsets && rows && qi_download(ctx, offsets, pattern->offsets, 0, bytes)) {
        for (int32_t row = 0; row < pattern->rows; row++)
            for (int32_t at = offsets[row]; at < offsets[row + 1]; at++)
                rows[at] = row;
        pattern->entry_rows = qi_upload_indices(ctx, rows, pattern->count);
    }
    free(offsets);
    free(rows);
    return pattern->entry_rows != NULL;
}

bool qi_pattern_transpose(qn_context *ctx, qi_pattern *pattern)
{
    if (pattern->transposed)
        return true;
    int32_t *offsets = NULL, *indices = NULL;
    /* Counting two places on leaves the offsets behind once each column's cursor has moved. */
    int32_t *starts = qi_host_list(ctx, (int64_t)pattern->columns + 1, sizeof *starts);
    int32_t *rows = qi_host_list(ctx, pattern->count, sizeof *rows);
    int32_t *order = qi_host_list(ctx, pattern->count, sizeof *order);
    if (starts && rows && order && qi_pattern_download(ctx, pattern, &offsets, &indices)) {
        for (int32_t at = 0; at < pattern->count; at++)
            starts[indices[at] + 2]++;
        for (int32_t column = 0; column < pattern->columns; column++)
            starts[column + 2] += starts[column + 1];
        for (int32_t row = 0; row < pattern->rows; row++) {
            for (int32_t at = offsets[row]; at < offsets[row + 1]; at++) {
                int32_t place = starts[indices[at] + 1]++;
                rows[place] = row;
                order[place] = at;
            }
        }
        bool symmetric = pattern->rows == pattern->columns &&
                         memcmp(starts, offsets, (size_t)pattern->rows * sizeof *starts) == 0 &&
                         memcmp(rows, indices, (size_t)pattern->count * sizeof *rows) == 0;
        if (!pattern->order)
            pattern->order = qi_upload_indices(ctx, order, pattern->count);
        if (pattern->order)
            pattern->transposed =
                symmetric ? pattern
                          : qi_pattern_create(ctx, pattern->columns, pattern->rows, starts, rows);
    }
    free(offsets);
    free(indices);
    free(starts);
    free(rows);
    free(order);
    return pattern->transposed != NULL;
}
