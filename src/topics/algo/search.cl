/* Binary search for each value in a sorted vector, in the order that sorts use. */

#if PARTS == 2
static bool part_before(const real a, const real b)
{
    return a < b || (isnan(b) && !isnan(a));
}

static bool goes_before(const element a, const element b)
{
    const int a_kind = 2 * !!isnan(a.x) + !!isnan(a.y), b_kind = 2 * !!isnan(b.x) + !!isnan(b.y);
    if (a_kind != b_kind)
        return a_kind < b_kind;
    return part_before(a.x, b.x) || (!part_before(b.x, a.x) && part_before(a.y, b.y));
}
#else
static bool goes_before(const element a, const element b)
{
    return (a < b) | (b != b & a == a);
}
#endif

static element element_at(global const real *sorted, const place_t at)
{
#if PARTS == 2
    return vload2(at, sorted);
#else
    return sorted[at];
#endif
}

/* A work-item takes `share` consecutive values. The search halves its range without a branch. */
QI_KERNEL(GROUP) search_sorted(QI_TASK READER_PARAMETERS, WRITER_PARAMETERS,
                               global const real *sorted, const place_t length, const index_t size,
                               const index_t share, const int right)
{
    const index_t first = ((index_t)QI_GROUP * GROUP + (index_t)get_local_id(0)) * share;
    for (index_t at = first; at < min(size, first + share); at++) {
        const element value = read0(READER_ARGUMENTS, at);
        place_t low = 0;
        for (place_t range = length + 1; range > 1; range -= range / 2) {
            const element probe = element_at(sorted, low + range / 2 - 1);
            const bool passes = right ? !goes_before(value, probe) : goes_before(probe, value);
            low += passes ? range / 2 : 0;
        }
        write0(WRITER_ARGUMENTS, at, low);
    }
}
