/* Connected labels. Each line along the last axis is packed into words of 32 bits, and a work-item
 * takes SPAN words. The elements of a word that are joined along the line are a run, and run k of
 * word w is node 32 w + k of a union-find forest. A node points to an earlier one of its region, so
 * the root, which points to itself, is the region's first run whatever the order of the work. */

#define POWER_OF_3(n) (n == 1 ? 3 : n == 2 ? 9 : n == 3 ? 27 : n == 4 ? 81 : n == 5 ? 243 : 729)
#define CENTRE (POWER_OF_3(RANK) / 2)
/* Whether the neighbour with this place in the structure connects. */
#define IS_LINKED(place) (links[place] | links[2 * CENTRE - (place)])

/* Most words have few runs, so the words' first runs lie together, then their second, and so on. */
#define PARENT_OF(node) (parents + (((node) & 31) * words + ((node) >> 5)))
#if ALL_ATOMIC
#define GET(at) atomic_or(at, 0)
#define SET(at, value) atomic_xchg(at, value)
#else
#define GET(at) (*(at))
#define SET(at, value) (*(at) = (value))
#endif

#if QI_CHUNKS
#define USUAL_RUNS 4
/* A loop over a word's runs is too short to gain from what a CPU's compiler makes of it. */
#define SHORT_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define SHORT_LOOP
#endif

#define FOREST_PARAMETERS                                                                   \
    global const uchar *links, global uint *bits, global int *parents, int words, int length, \
        int dim0, int dim1, int dim2, int dim3, int dim4

/* Loops over the work-item's words. `along` is all ones if elements connect along a line. */
#define FOR_EACH_WORD                                                   \
    uint along = IS_LINKED(CENTRE - 1) ? ~0u : 0;                       \
    int columns = (length - 1) / 32 + 1;                                \
    int first = (QI_GROUP * GROUP + get_local_id(0)) * SPAN;            \
    int line = first / columns, column = first - line * columns;        \
    for (int word = first; word < min(first + SPAN, words);             \
         word++, column++, line += column == columns, column *= column != columns)

static uint run_starts(uint marked, uint along)
{
    return marked & ~(marked << 1 & along);
}

/* The node of the run that holds a marked bit. */
static int node_at(int word, uint marked, int bit, uint along)
{
    return 32 * word + popcount(run_starts(marked, along) << (31 - bit)) - 1;
}

/* On the way it points nodes to their grandparents. That needs no atomic operation: only a root is
 * ever joined to another tree, and any ancestor will do as a parent. */
static int find_root(volatile global int *parents, int words, int node)
{
    int parent = GET(PARENT_OF(node));
    while (parent != node) {
        int grandparent = GET(PARENT_OF(parent));
        if (grandparent == parent)
            return parent;
        SET(PARENT_OF(node), grandparent);
        node = grandparent;
        parent = GET(PARENT_OF(node));
    }
    return node;
}

static void unite(volatile global int *parents, int words, int a, int b)
{
    a = find_root(parents, words, a);
    b = find_root(parents, words, b);
    while (a != b) {
        int later = max(a, b), earlier = min(a, b);
        int seen = atomic_cmpxchg(PARENT_OF(later), later, earlier);
        if (seen == later)
            return;
        a = find_root(parents, words, seen);
        b = earlier;
    }
}

static uint pack_half(global const uchar *mask)
{
    uchar16 ones = vload16(0, mask);
    uchar8 twos = ones.even | ones.odd << (uchar)1;
    uchar4 fours = twos.even | twos.odd << (uchar)2;
    uchar2 eights = fours.even | fours.odd << (uchar)4;
    return eights.x | (uint)eights.y << 8;
}

/* The bits of 32 bytes that are each 0 or 1. */
static uint pack_word(global const uchar *mask)
{
#if QI_CHUNKS && defined(__ENDIAN_LITTLE__)
    /* The product gathers the bits of four bytes in its top byte. */
    typedef uint8 __attribute__((aligned(1))) loose;
    uint8 nibbles = *(global const loose *)mask * 0x01020408u >> 24;
    uint8 eights = nibbles << (uint8)(0, 4, 8, 12, 16, 20, 24, 28);
    uint4 fours = eights.lo | eights.hi;
    uint2 twos = fours.lo | fours.hi;
    return twos.x | twos.y;
#else
    return pack_half(mask) | pack_half(mask + 16) << 16;
#endif
}

/* A run that goes on from the work-item's last word starts in that word's tree. */
QI_KERNEL(GROUP) plant_runs(QI_TASK FOREST_PARAMETERS, global const uchar *mask)
{
    uint before = 0;
    int last_root = 0;
    FOR_EACH_WORD {
        global const uchar *from = mask + (line * length + 32 * column);
        int count = length - 32 * column;
        uint marked = count >= 32 ? pack_word(from) : 0;
        for (int bit = 0; count < 32 && bit < count; bit++)
            marked |= (uint)from[bit] << bit;
        bits[word] = marked;
        int runs = popcount(run_starts(marked, along));
        int root = marked & along & before >> 31 & (column > 0) ? last_root : 32 * word;
        parents[word] = root;
        int run = 1;
#if QI_CHUNKS
        /* How many runs there are is hard to predict, so the usual ones are set without asking. */
        if (length >= USUAL_RUNS) {
#pragma unroll
            for (; run < USUAL_RUNS; run++)
                parents[run * words + word] = 32 * word + run;
        }
#endif
        SHORT_LOOP
        for (; run < runs; run++)
            parents[run * words + word] = 32 * word + run;
        last_root = runs > 1 ? 32 * word + runs - 1 : root;
        before = marked;
    }
}

QI_KERNEL(GROUP) join_runs(QI_TASK FOREST_PARAMETERS)
{
    const int dims[] = {dim0, dim1, dim2, dim3, dim4};
    FOR_EACH_WORD {
        uint marked = bits[word];
        if (word == first && column > 0 && marked & along & bits[word - 1] >> 31)
            unite(parents, words, 32 * word, node_at(word - 1, bits[word - 1], 31, along));

        /* Each pair of lines is joined by the later of the two. */
        for (int neighbour = 0; marked && neighbour < CENTRE / 3; neighbour++) {
            int other = word, stride = columns, digits = neighbour, rest = line;
            bool exists = true;
#pragma unroll
            for (int axis = RANK - 2; axis >= 0; axis--) {
                int step = digits % 3 - 1, index = (axis ? rest % dims[axis] : rest) + step;
                exists = exists && index >= 0 && index < dims[axis];
                other += exists ? step * stride : 0;
                stride *= dims[axis];
                digits /= 3;
                rest /= dims[axis];
            }
            for (int step = -1; exists && step <= 1; step++) {
                if (!IS_LINKED(3 * neighbour + 1 + step))
                    continue;
                /* Bit i is the other line's element i + step. */
                uint facing = bits[other];
                if (step < 0)
                    facing = facing << 1 | (column > 0 ? bits[other - 1] >> 31 : 0);
                if (step > 0)
                    facing = facing >> 1 | (column < columns - 1 ? bits[other + 1] << 31 : 0);
                /* Where two runs lie side by side, one pair of elements joins them, which may lie
                 * in the word before. */
                uint pairs = run_starts(marked & facing, along);
                if (QI_CHUNKS && step == 0 && column > 0)
                    pairs &= ~(along & (bits[word - 1] & bits[other - 1]) >> 31);
                for (; pairs; pairs &= pairs - 1) {
                    int bit = 31 - clz(pairs & -pairs), place = 32 * other + bit + step;
                    unite(parents, words, node_at(word, marked, bit, along),
                          node_at(place >> 5, bits[place >> 5], place & 31, along));
                }
            }
        }
    }
}

#define IS_ROOT(run) (parents[(run) * words + word] == 32 * word + (run))

/* Bit k of roots[w] says whether run k is a root. */
QI_KERNEL(GROUP) count_roots(QI_TASK FOREST_PARAMETERS, global uint *roots, global int *counts)
{
    FOR_EACH_WORD {
        int runs = popcount(run_starts(bits[word], along));
        uint found = 0;
        int run = 0;
#if QI_CHUNKS
        if (length >= USUAL_RUNS) {
#pragma unroll
            for (; run < USUAL_RUNS; run++)
                found |= (uint)(IS_ROOT(run) & (run < runs)) << run;
        }
#endif
        SHORT_LOOP
        for (; run < runs; run++)
            found |= (uint)IS_ROOT(run) << run;
        roots[word] = found;
        counts[word] = popcount(found);
    }
}

/* totals[w] counts the roots up to the end of word w. */
QI_KERNEL(GROUP)
write_labels(QI_TASK FOREST_PARAMETERS, global const uint *roots, global const int *totals,
             global int *labels)
{
    const uint16 lanes = (uint16)(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192,
                                  16384, 32768);
    FOR_EACH_WORD {
        int16 low = 0, high = 0;
        int node = 32 * word;
        for (uint rest = bits[word]; rest; node++) {
            uint start = rest & -rest, run = along ? rest & ~(rest + start) : start;
            int root = find_root(parents, words, node);
            int label = totals[root >> 5] - popcount(roots[root >> 5] >> (root & 31)) + 1;
            low |= ((run & lanes) != 0) & label;
            high |= ((run >> 16 & lanes) != 0) & label;
            rest ^= run;
        }
        global int *to = labels + (line * length + 32 * column);
        int count = length - 32 * column;
        if (count >= 32) {
            vstore16(low, 0, to);
            vstore16(high, 1, to);
            continue;
        }
        int both[32];
        vstore16(low, 0, both);
        vstore16(high, 1, both);
        for (int i = 0; i < count; i++)
            to[i] = both[i];
    }
}
