/* The steps between the bins of a real signal and a complex transform. A real signal of even length
 * is transformed as half as many complex values. FORM is one of:
 *   TO_BINS     from that transform to the signal's bins, which are one more
 *   FROM_BINS   back
 *   MIRROR      from the bins of a signal of odd length to its whole spectrum, by its symmetry */

#define TO_BINS 0
#define FROM_BINS 1
#define MIRROR 2

/* A work-item writes `run` of the `total` results. */
QI_KERNEL(GROUP) rearrange_bins(QI_TASK READER_PARAMETERS, WRITER_PARAMETERS,
                                global const element *roots, index_t total, index_t bins,
                                index_t results, int run, real scale)
{
    index_t at = ((index_t)QI_GROUP * GROUP + (index_t)get_local_id(0)) * run;
    index_t end = min(total, at + run), row = at / results, k = at - row * results, last = bins - 1;
    for (; at < end; at++) {
        element result;
        if (FORM == MIRROR) {
            result = READ(row * bins + min(k, results - k));
            result.y = k == 0 ? 0 : k > last ? -result.y : result.y;
        } else {
            bool is_end = k == 0 || k == last, wraps = is_end && FORM == TO_BINS;
            index_t start = row * (FORM == TO_BINS ? last : bins);
            element a = READ(start + (wraps ? 0 : k)), b = READ(start + (wraps ? 0 : last - k));
            if (is_end && FORM == FROM_BINS)
                a.y = b.y = 0;
            element sum = (element)(a.x + b.x, a.y - b.y), gap = (element)(a.x - b.x, a.y + b.y);
            element root = root_at(roots, k);
            element turn = (element)(root.y, FORM == TO_BINS ? -root.x : root.x);
            result = scale * (sum + product(gap, turn));
            if (wraps)
                result.y = 0;
        }
        WRITE(at, result);
        if (++k == results) {
            k = 0;
            row++;
        }
    }
}
