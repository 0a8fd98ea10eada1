/* Binary search for each value in a sorted vector, in the order that sorts use. */

#if IS_COMPLEX
static bool part_before(const part_t a, const part_t b)
{
    return a < b || (isnan(b) && !isnan(a));
}

static bool goes_before(const value_t a, const value_t b)
{
    const int a_kind = 2 * !!isnan(a.x) + !!isnan(a.y), b_kind = 2 * !!isnan(b.x) + !!isnan(b.y);
    if (a_kind != b_kind)
        return a_kind < b_kind;
    return part_before(a.x, b.x) || (!part_before(b.x, a.x) && part_before(a.y, b.y));
}
#else
static bool goes_before(const value_t a, const value_t b)
{
    return (a < b) | (b != b & a == a);
}
#endif

static value_t element_at(global const part_t *sorted, const place_t at)
{
#if IS_COMPLEX
    return vload2(at, sorted);
#else
    return sorted[at];
#endif
}

/* A work-item takes `share` consecutive values. The search halves its range without a branch. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
search_sorted(READER_PARAMETERS, global const part_t *restrict sorted, global place_t *restrict out,
              const place_t length, const index_t size, const index_t share, const int right)
{
    const index_t first = get_global_id(0) * share;
    for (index_t at = first; at < min(size, first + share); at++) {
        const value_t value = read0(READER_ARGUMENTS, at);
        place_t low = 0;
        for (place_t range = length + 1; range > 1; range -= range / 2) {
            const value_t element = element_at(sorted, low + range / 2 - 1);
            const bool passes = right ? !goes_before(value, element) : goes_before(element, value);
            low += passes ? range / 2 : 0;
        }
        out[at] = low;
    }
}
