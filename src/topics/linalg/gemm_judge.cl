/* Decides for each tile of a float32 product whether the float16 terms of gemm_pack.cl give it as
 * accurately as plain arithmetic would.
 *
 * A line's record is (mantissas, small, tiny). `mantissas` is the OR of those of its
 * values, or -1 if the line cannot be scaled. Beside its largest value, `small` values are under
 * about 2^-11, zeros included, and `tiny` ones are under about 2^-29, and so have lost bits. */

typedef struct {
    uint mantissas, small, tiny;
} summary;

static void add_record(local summary *lines, int4 record)
{
    atomic_or(&lines->mantissas, record.x);
    atomic_max(&lines->small, record.y);
    atomic_max(&lines->tiny, record.z);
}

static bool serves(summary left, summary right, int depth)
{
    if (left.mantissas == UINT_MAX || right.mantissas == UINT_MAX)
        return false;
    /* A tiny value is off by 2^-50 of its line's largest. Where neither factor is small, a term
     * is at least 2^-22 of the largest possible one, and plain arithmetic is off by 2^-24 of
     * that. */
    int large_terms = max(0, depth - (int)left.small - (int)right.small);
    if (left.tiny + right.tiny > 8 * large_terms)
        return false;
    return TERMS == 1 || !spoils_exact_products(left.mantissas, right.mantissas);
}

/* A group for each tile. */
kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
judge_tiles(PANEL_PARAMETERS, global const int4 *left_records, global const int4 *right_records,
            int depth, global uchar *verdicts)
{
    local summary left, right;
    int item = get_local_id(0), tile = get_group_id(0), batch = tile / across / down;
    if (item == 0)
        left = right = (summary){0, 0, 0};
    barrier(CLK_LOCAL_MEM_FENCE);
    add_record(&left, left_records[LEFT_PANEL(batch, tile / across % down) * 128 + item]);
    for (int line = item; line < 128 * PANELS; line += 128)
        add_record(&right, right_records[RIGHT_PANEL(batch, tile % across) * 128 + line]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        verdicts[tile] = serves(left, right, depth);
}
