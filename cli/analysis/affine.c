/* Arithmetic on sums of multiples of a work-item's ids. */
#include "affine.h"

#include <string.h>

/* Numbers beyond this count as unknown, so that no sum or product of two overflows unseen. */
#define LARGEST ((int64_t)1 << 60)

static bool is_in_range(int64_t number)
{
    return number > -LARGEST && number < LARGEST;
}

static bool multiplies(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product) && is_in_range(*product);
}

static bool same_strides(const affine *a, const affine *b)
{
    for (int kind = 0; kind < ID_KINDS; kind++) {
        for (int d = 0; d < 3; d++) {
            const stride *left = &a->strides[kind][d], *right = &b->strides[kind][d];
            if (left->factor != right->factor ||
                (left->factor && left->unknowns != right->unknowns))
                return false;
        }
    }
    return true;
}

bool is_uniform(const affine *a)
{
    const affine zero = known_number(0);
    return !a->is_irregular && same_strides(a, &zero);
}

bool is_known(const affine *a)
{
    return is_uniform(a) && a->kind == OFFSET_KNOWN && is_in_range(a->offset);
}

bool affine_equal(const affine *a, const affine *b)
{
    if (a->is_irregular || b->is_irregular)
        return a->is_irregular == b->is_irregular;
    return same_strides(a, b) && a->kind == b->kind && a->offset == b->offset;
}

static affine with_unknown_offset(affine a)
{
    a.kind = OFFSET_UNKNOWN;
    a.offset = 0;
    return a;
}

affine affine_mix(affine a, affine b)
{
    return is_uniform(&a) && is_uniform(&b) ? unknown_number() : irregular_number();
}

affine affine_join(affine a, affine b)
{
    if (a.is_irregular || b.is_irregular || !same_strides(&a, &b))
        return irregular_number();
    /* A loop that steps by the grid's size covers the same elements with any grid. */
    if (affine_equal(&a, &b) || (b.kind == OFFSET_GRID_SIZE && !is_uniform(&a)))
        return a;
    return with_unknown_offset(a);
}

static bool has_zero_offset(const affine *a)
{
    return a->kind == OFFSET_KNOWN && a->offset == 0;
}

static affine add(affine a, affine b)
{
    if (a.is_irregular || b.is_irregular)
        return irregular_number();
    for (int kind = 0; kind < ID_KINDS; kind++) {
        for (int d = 0; d < 3; d++) {
            stride *left = &a.strides[kind][d];
            const stride *right = &b.strides[kind][d];
            if (!left->factor)
                *left = *right;
            else if (right->factor && (left->unknowns || right->unknowns))
                return irregular_number();
            else
                left->factor += right->factor;
            if (!is_in_range(left->factor))
                return irregular_number();
        }
    }
    if (has_zero_offset(&a)) {
        a.kind = b.kind;
        a.offset = b.offset;
    } else if (a.kind == OFFSET_KNOWN && b.kind == OFFSET_KNOWN) {
        if (__builtin_add_overflow(a.offset, b.offset, &a.offset))
            return with_unknown_offset(a);
    } else if (!has_zero_offset(&b)) {
        return with_unknown_offset(a);
    }
    return a;
}

/* `by` is uniform. */
static affine scale(affine a, const affine *by)
{
    bool is_number = is_known(by);
    for (int kind = 0; kind < ID_KINDS; kind++) {
        for (int d = 0; d < 3; d++) {
            stride *s = &a.strides[kind][d];
            if (!s->factor)
                continue;
            if (is_number && !multiplies(s->factor, by->offset, &s->factor))
                return irregular_number();
            s->products++;
            s->unknowns += !is_number;
            s->grid_sizes += by->kind == OFFSET_GRID_SIZE;
        }
    }
    if (has_zero_offset(&a) || (is_number && a.kind == OFFSET_GRID_SIZE && by->offset > 0))
        return a;
    if (is_number && a.kind == OFFSET_KNOWN && multiplies(a.offset, by->offset, &a.offset))
        return a;
    return with_unknown_offset(a);
}

static affine multiply(affine a, affine b)
{
    if (!is_uniform(&b) || (is_known(&a) && !is_known(&b)))
        return is_uniform(&a) ? multiply(b, a) : irregular_number();
    /* The number of groups times their size, whether that is known or not, is the grid's size. */
    if (is_uniform(&a) && a.kind == OFFSET_GROUP_SIZE && b.kind == OFFSET_GROUP_COUNT)
        return multiply(b, a);
    if (is_uniform(&a) && a.kind == OFFSET_GROUP_COUNT &&
        (b.kind == OFFSET_GROUP_SIZE || is_known(&b)))
        return (affine){.kind = OFFSET_GRID_SIZE};
    if (b.kind == OFFSET_GROUP_SIZE) {
        /* A group's id times the group size is the global id less the local one. */
        affine group = known_number(0), start = known_number(0);
        group.strides[GROUP_ID][b.offset].factor = 1;
        start.strides[GLOBAL_ID][b.offset].factor = 1;
        start.strides[LOCAL_ID][b.offset].factor = -1;
        if (affine_equal(&a, &group))
            return start;
    }
    return a.is_irregular ? a : scale(a, &b);
}

/* The operators that are followed only between known numbers. */
static affine fold(const char *symbol, int64_t a, int64_t b)
{
    const struct {
        const char *symbol;
        int64_t result;
    } results[] = {{"==", a == b}, {"!=", a != b}, {"<", a < b},   {">", a > b},
                   {"<=", a <= b}, {">=", a >= b}, {"&&", a && b}, {"||", a || b},
                   {"&", a & b},   {"|", a | b},   {"^", a ^ b}};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        if (strcmp(symbol, results[i].symbol) == 0)
            return known_number(results[i].result);
    if (strcmp(symbol, ">>") == 0 && b >= 0 && b < 63)
        return known_number(a >> b);
    if ((*symbol == '/' || *symbol == '%') && b)
        return known_number(*symbol == '/' ? a / b : a % b);
    return unknown_number();
}

affine affine_apply(const char *symbol, affine a, affine b)
{
    if (strcmp(symbol, "+") == 0)
        return add(a, b);
    if (strcmp(symbol, "-") == 0)
        return add(a, multiply(b, known_number(-1)));
    if (strcmp(symbol, "*") == 0)
        return multiply(a, b);
    if (strcmp(symbol, "<<") == 0 && is_known(&b) && b.offset >= 0 && b.offset < 60)
        return multiply(a, known_number((int64_t)1 << b.offset));
    return is_known(&a) && is_known(&b) ? fold(symbol, a.offset, b.offset) : affine_mix(a, b);
}
