/* The rows of a sparse matrix times a vector, for kernels that go on to do more with each sum.
 *
 * The text before this defines the type `sink` and emit(sink *, row, sum), the type `entry` of the
 * stored values, ENTRY_TIMES(entry, number), TILE and SHORT_ROWS. See sparse/pattern.h for blocks. */

#define MATRIX_PARAMETERS                                                             \
    global const int *restrict offsets, global const int *restrict indices,           \
        global const entry *restrict values, global const int4 *restrict blocks,      \
        global const number *restrict piece_sums, int block_count, int rows
#define MATRIX_ARGUMENTS offsets, indices, values, blocks, piece_sums, block_count, rows
/* The elements of local memory that multiply_rows needs. */
#define MATRIX_SCRATCH (QI_CHUNKS || SHORT_ROWS ? 1 : TILE + GROUP)

#define ITEM_ENTRIES ((TILE + GROUP - 1) / GROUP)
#define TERM(at) ENTRY_TIMES(values[at], x[indices[at]])

#if SHORT_ROWS && !QI_CHUNKS
/* Neighbours read one stretch of memory between them, and the cache makes up for their order. */
void multiply_rows(MATRIX_PARAMETERS, global const number *restrict x, local number *scratch,
                   sink *out)
{
    FOR_ITEM_SHARE(row, rows) {
        number sum = 0;
        int start = offsets[row], end = offsets[row + 1];
        /* With no branch between them, all the loads of a short row are under way at once. */
        if (start < end) {
            number terms[SHORT_ROWS];
#pragma unroll
            for (int i = 0; i < SHORT_ROWS; i++)
                terms[i] = TERM(min(start + i, end - 1));
#pragma unroll
            for (int i = 0; i < SHORT_ROWS; i++)
                sum += start + i < end ? terms[i] : (number)0;
        }
        emit(out, row, sum);
    }
}
#else
void multiply_rows(MATRIX_PARAMETERS, global const number *restrict x, local number *scratch,
                   sink *out)
{
    FOR_GROUP_SHARE(block, block_count) {
        int4 first = blocks[block], next = blocks[block + 1];
        bool in_pieces = next.z > first.z;
#if QI_CHUNKS
        for (int row = first.x; row < next.x; row++) {
            number sum = 0;
            if (in_pieces)
                for (int piece = first.z; piece < next.z; piece++)
                    sum += piece_sums[piece];
            else
                for (int at = offsets[row], end = offsets[row + 1]; at < end; at++)
                    sum += TERM(at);
            emit(out, row, sum);
        }
#else
        /* The group reads the block's entries in order, whatever rows they are in. */
        int count = in_pieces ? 0 : next.y - first.y, height = next.x - first.x;
        BARRIER();
        for (int at = ITEM; at < count; at += ITEM_ENTRIES * ITEMS) {
            number terms[ITEM_ENTRIES];
#pragma unroll
            for (int i = 0; i < ITEM_ENTRIES; i++)
                terms[i] = TERM(first.y + min(at + i * ITEMS, count - 1));
#pragma unroll
            for (int i = 0; i < ITEM_ENTRIES; i++)
                if (at + i * ITEMS < count)
                    scratch[at + i * ITEMS] = terms[i];
        }
        BARRIER();
        /* Where rows are few and long, several work-items share each. */
        int shift = 31 - clz(max(1, (in_pieces ? ITEMS : min(ITEMS, count / 4)) / max(height, 1)));
        int lanes = 1 << shift, lane = ITEM & (lanes - 1);
        for (int base = first.x; base < next.x; base += ITEMS >> shift) {
            int row = base + (ITEM >> shift);
            number sum = 0;
            if (row < next.x && in_pieces)
                for (int piece = first.z + lane; piece < next.z; piece += lanes)
                    sum += piece_sums[piece];
            else if (row < next.x)
                for (int at = offsets[row] + lane, end = offsets[row + 1]; at < end; at += lanes)
                    sum += scratch[at - first.y];
            sum = group_reduce(scratch + TILE, sum, lanes);
            if (row < next.x && lane == 0)
                emit(out, row, sum);
        }
#endif
    }
}
#endif
