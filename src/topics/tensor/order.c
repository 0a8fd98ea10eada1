/* Finds the order of products that takes the fewest multiplications. */
#include "topics/tensor/contraction.h"

#include <math.h>

/* The search over all orders takes 3 to the power of this many steps. */
enum { MOST_SEARCHED = 10 };

uint64_t qi_labels_of(const qi_term *term)
{
    uint64_t labels = 0;
    for (int axis = 0; axis < term->rank; axis++)
        labels |= (uint64_t)1 << term->labels[axis];
    return labels;
}

static double size_of(const qi_contraction *sum, uint64_t labels)
{
    double size = 1;
    for (; labels; labels &= labels - 1)
        size *= (double)sum->lengths[__builtin_ctzll(labels)];
    return size;
}

/* The labels that the product of a set of terms must keep, for the others and for the result. */
static uint64_t kept_by(const qi_contraction *sum, uint64_t set)
{
    uint64_t inside = 0, outside = qi_labels_of(&sum->result);
    for (int i = 0; i < sum->count; i++)
        *(set >> i & 1 ? &inside : &outside) |= qi_labels_of(&sum->terms[i]);
    return inside & outside;
}

/* The pair whose product is smallest beside the two that it replaces. */
static uint64_t greedy_pair(const qi_contraction *sum)
{
    uint64_t best = 3;
    double least = INFINITY;
    for (int i = 0; i < sum->count; i++) {
        for (int j = i + 1; j < sum->count; j++) {
            uint64_t pair = (uint64_t)1 << i | (uint64_t)1 << j;
            double growth = size_of(sum, kept_by(sum, pair)) -
                            size_of(sum, qi_labels_of(&sum->terms[i])) -
                            size_of(sum, qi_labels_of(&sum->terms[j]));
            if (growth < least) {
                least = growth;
                best = pair;
            }
        }
    }
    return best;
}

/* The cheapest product of a set is the cheapest way to cut it in two, plus the products of the
 * parts. The cuts are then followed down to a pair. */
static uint64_t best_pair(const qi_contraction *sum)
{
    double costs[1 << MOST_SEARCHED] = {0};
    uint64_t kept[1 << MOST_SEARCHED] = {0};
    uint16_t cuts[1 << MOST_SEARCHED] = {0};
    const unsigned all = (1U << sum->count) - 1;
    for (unsigned set = 1; set <= all; set++) {
        kept[set] = kept_by(sum, set);
        for (unsigned part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
            unsigned rest = set ^ part;
            double cost = costs[part] + costs[rest] + size_of(sum, kept[part] | kept[rest]);
            if (!cuts[set] || cost < costs[set]) {
                costs[set] = cost;
                cuts[set] = (uint16_t)part;
            }
        }
    }
    unsigned set = all;
    while (__builtin_popcount(set) > 2)
        set = __builtin_popcount(cuts[set]) > 1 ? cuts[set] : set ^ cuts[set];
    return set;
}

void qi_choose_pair(const qi_contraction *sum, int *first, int *second)
{
    uint64_t pair = sum->count > MOST_SEARCHED ? greedy_pair(sum) : best_pair(sum);
    *first = __builtin_ctzll(pair);
    *second = __builtin_ctzll(pair & (pair - 1));
}
