/* Greedy non-maximum suppression. A group takes one row of scores. In each round its work-items
 * strike out the boxes that overlap the last pick, and find the best of the rest on the way. */

static bool overlaps(real4 a, real4 b, real threshold)
{
    const real2 a_sides = a.hi - a.lo, b_sides = b.hi - b.lo;
    const real2 sides = fmin(a.hi, b.hi) - fmax(a.lo, b.lo);
    if (!(sides.x > 0 && sides.y > 0 && min(a_sides.x, a_sides.y) > 0))
        return false;
    const real shared = sides.x * sides.y;
    return shared / (a_sides.x * a_sides.y + b_sides.x * b_sides.y - shared) > threshold;
}

/* The better of two places, either of which may be -1. Equal scores go by place. */
static int better(global const real *scores, int a, int b)
{
    if (a < 0 || b < 0)
        return max(a, b);
    return scores[b] > scores[a] || (scores[b] == scores[a] && b < a) ? b : a;
}

QI_KERNEL(GROUP)
suppress_boxes(QI_TASK global const real *boxes, global const real *scores, global uchar *standing,
               global int *picks, int count, int max_count, real iou_threshold,
               real score_threshold, local int *places)
{
    const int item = get_local_id(0);
    scores += QI_GROUP * count;
    standing += QI_GROUP * count;
    picks += QI_GROUP * max_count;
    for (int i = item; i < count; i += GROUP)
        standing[i] = scores[i] >= score_threshold;

    int last = -1;
    for (int round = 0; round < max_count; round++) {
        const real4 picked = vload4(max(last, 0), boxes);
        int best = -1;
        real best_score = 0;
        for (int i = round && last < 0 ? count : item; i < count; i += GROUP) {
            if (!standing[i])
                continue;
            if (i == last || (round && overlaps(picked, vload4(i, boxes), iou_threshold))) {
                standing[i] = 0;
            } else if (best < 0 || scores[i] > best_score) {
                best = i;
                best_score = scores[i];
            }
        }
#if GROUP > 1
        places[item] = best;
        for (int others = GROUP / 2; others > 0; others /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (item < others)
                places[item] = better(scores, places[item], places[item + others]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        best = places[0];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        last = best;
        if (item == 0)
            picks[round] = best;
    }
}
