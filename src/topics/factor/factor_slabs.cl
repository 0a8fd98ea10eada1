/* LU and QR of a tall panel by several groups that run at once: see slabs.h.
 *
 * They tell each other numbers through a board in global memory, which starts with every bit set.
 * Each place is written once, and read until it holds something else. A number is its own flag, so
 * no fence is needed. These kernels must never run as steps of a looping one. */

#define WIDTH 32
#define MESSAGE (WIDTH + 2)

#if REAL_BYTES == 8
typedef ulong word;
#define AS_WORD as_ulong
#define AS_REAL as_double
#else
typedef uint word;
#define AS_WORD as_uint
#define AS_REAL as_float
#endif
#define UNWRITTEN (~(word)0)

/* A NaN with every bit set goes as another NaN. */
INLINE void post_real(volatile global word *place, real value)
{
    *place = min(AS_WORD(value), UNWRITTEN - 1);
}

INLINE void post(global number *place, number value)
{
    post_real((volatile global word *)place, REAL_PART(value));
#if COMPLEX
    post_real((volatile global word *)place + 1, value.y);
#endif
}

/* Clears `is_there` unless the number has been posted. */
INLINE number peek(global number *place, bool *is_there)
{
    word first = *(volatile global word *)place;
    *is_there &= first != UNWRITTEN;
#if COMPLEX
    word second = *((volatile global word *)place + 1);
    *is_there &= second != UNWRITTEN;
    return (number)(AS_REAL(first), AS_REAL(second));
#else
    return AS_REAL(first);
#endif
}

/* Repeats a statement until all that it peeks at is there. */
#define UNTIL_THERE(is_there) for (bool is_there = false; !is_there && (is_there = true);)

#define SLAB_PARAMETERS                                                                        \
    TEAM_PARAMETERS, global number *boards, BLOCK(panel), int board_size, int rows, int columns, \
        int slab_rows, int slabs

/* Declares the place of this group, and its part of the panel. */
#define SLAB_PLACE                                                               \
    const int matrix = (int)get_group_id(0) / slabs, slab = (int)get_group_id(0) % slabs;      \
    const int top = slab * slab_rows, height = min(slab_rows, rows - top);       \
    global number *board = boards + (size_t)matrix * (size_t)board_size;         \
    block panel = MATRIX_OF(panel, matrix), own = panel;                         \
    own.start += top * own.down

#define A(i, j) STAGED(workspace, slab_rows, i, j)
#define MESSAGE_OF(step, sender) (board + ((step) * (slabs + 1) + (sender)) * MESSAGE)

#ifdef KERNEL_lu_slabs
#define PIVOT_ROW(c) exchange[2 * TEAM + (c)]

/* Each member has a row, which stays where it is until the end; `position` is where the swaps have
 * taken it. At each step every slab offers its best row, and all pick the same one. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
lu_slabs(SLAB_PARAMETERS, global int *pivots, int first, int all_steps)
{
    TEAM_MEMORY;
    SLAB_PLACE;
    bool is_finite = true;
    MOVE(own, height, columns, AT(own, i, j), is_finite &= IS_FINITE(value); A(i, j) = value)
    if (!is_finite)
        REPORT(NOT_FINITE, matrix);
    SYNC();

    int position = top + MEMBER;
    FOR(j, 0, columns)
    {
        /* A NaN counts as 0, so that some row that is still free always wins. */
        real size = MEMBER < height && position >= j ? fmax(MAGNITUDE(A(MEMBER, j)), (real)0) : -1;
        int offer = place_of_largest(exchange, size, position * TEAM + MEMBER);
        if (MEMBER == offer % TEAM) {
            post(MESSAGE_OF(j, slab) + WIDTH, FROM_REAL(size));
            post(MESSAGE_OF(j, slab) + WIDTH + 1, FROM_REAL((real)position));
        }
        EACH(c, j, columns) post(MESSAGE_OF(j, slab) + c, A(offer % TEAM, c));
        /* A member must not wait while a neighbour in its warp has yet to post. */
        SYNC();

        int from = 0;
        size = -2;
        if (MEMBER < slabs) {
            UNTIL_THERE(is_there)
            {
                size = REAL_PART(peek(MESSAGE_OF(j, MEMBER) + WIDTH, &is_there));
                from = (int)REAL_PART(peek(MESSAGE_OF(j, MEMBER) + WIDTH + 1, &is_there));
            }
        }
        int winner = place_of_largest(exchange, size, from * TEAM + MEMBER);
        EACH(c, j, columns)
            UNTIL_THERE(is_there) PIVOT_ROW(c) = peek(MESSAGE_OF(j, winner % TEAM) + c, &is_there);
        SYNC();

        from = winner / TEAM;
        position = position == from ? j : position == j ? from : position;
        if (slab == 0 && MEMBER == 0)
            pivots[(size_t)matrix * (size_t)all_steps + first + j] = first + from;
        if (MEMBER < height && position > j) {
            number factor = over(A(MEMBER, j), MAGNITUDE(PIVOT_ROW(j)) == 0 ? ONE : PIVOT_ROW(j));
            A(MEMBER, j) = factor;
            for (int c = j + 1; c < columns; c += BATCH) {
                number values[BATCH];
                BATCHED(k)
                {
                    const int at = min(c + k, columns - 1);
                    values[k] = A(MEMBER, at) - times(factor, PIVOT_ROW(at));
                }
                BATCHED(k) if (c + k < columns) A(MEMBER, c + k) = values[k];
            }
        }
    }

    local int *positions = (local int *)exchange;
    positions[MEMBER] = position;
    SYNC();
    MOVE(own, height, columns, A(i, j), AT(panel, positions[i], j) = value)
}
#endif

#ifdef KERNEL_qr_slabs
#define SCALE(c) exchange[c]
#define TOP(c) exchange[WIDTH + (c)]
#define OWN_SHARE(c, lane) exchange[2 * WIDTH + (c) * DOWN + (lane)]
#define ALL_SHARE(c, lane) exchange[2 * WIDTH + TEAM + (c) * DOWN + (lane)]

/* DOWN members have each column. At each step every slab posts its share of the columns' products
 * with the current one, and the first slab the current row. All add them up in the same order. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
qr_slabs(SLAB_PARAMETERS, BLOCK(reflectors), BLOCK(taus))
{
    TEAM_MEMORY;
    SLAB_PLACE;
    const int c = MEMBER / DOWN, lane = MEMBER % DOWN;
    MOVE(own, height, columns, AT(own, i, j), A(i, j) = value)
    SYNC();

    FOR(j, 0, columns)
    {
        const bool is_busy = c >= j && c < columns;
        const int below = slab == 0 ? j + 1 : 0;
        if (is_busy)
            OWN_SHARE(c, lane) = sum_of_products(&A(0, j), &A(0, c), below, height);
        SYNC();
        if (is_busy && lane == 0) {
            number sum = ZERO;
            FOR(other, 0, DOWN) sum += OWN_SHARE(c, other);
            post(MESSAGE_OF(j, slab) + c, sum);
            if (slab == 0)
                post(MESSAGE_OF(j, slabs) + c, A(j, c));
        }
        /* A member must not wait while a neighbour in its warp has yet to post. */
        SYNC();
        if (is_busy) {
            number sum, head;
            UNTIL_THERE(is_there)
            {
                head = peek(MESSAGE_OF(j, slabs) + c, &is_there);
                sum = ZERO;
                for (int other = lane; other < slabs; other += 4 * DOWN) {
                    number shares[4];
                    FOR(k, 0, 4)
                        shares[k] = peek(MESSAGE_OF(j, min(other + k * DOWN, slabs)) + c, &is_there);
                    FOR(k, 0, 4) sum += other + k * DOWN < slabs ? shares[k] : ZERO;
                }
            }
            ALL_SHARE(c, lane) = sum;
            if (lane == 0)
                TOP(c) = head;
        }
        SYNC();

        if (is_busy) {
            number total = ZERO, square = ZERO;
            FOR(other, 0, DOWN) total += ALL_SHARE(c, other);
            FOR(other, 0, DOWN) square += ALL_SHARE(j, other);
            reflection h = reflection_for(TOP(j), REAL_PART(square));
            number weight = times(CONJUGATE(h.tau), TOP(c) + times(CONJUGATE(h.scale), total));
            if (c > j)
                subtract_multiple(&A(0, c), &A(0, j), times(h.scale, weight), below, height);
            if (lane == 0 && c == j)
                SCALE(j) = h.scale;
            if (lane == 0 && slab == 0) {
                AT(panel, j, c) = c == j ? FROM_REAL(h.diagonal) : TOP(c) - weight;
                if (c == j)
                    AT(MATRIX_OF(taus, matrix), j, 0) = h.tau;
            }
        }
        SYNC();
    }

    block reflectors = MATRIX_OF(reflectors, matrix);
    MOVE(reflectors, height, columns, top + i == j ? ONE : times(A(i, j), SCALE(j)),
         if (top + i >= j) AT(reflectors, top + i, j) = value)
}
#endif
