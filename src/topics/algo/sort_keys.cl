/* The order of sort keys, which kernels move as raw bits, so that -0 and each NaN stay as they are.
 *
 * The host defines raw_t, the unsigned type of a key's size; KEY_BITS; KEY_INFINITY, a float's bits
 * for infinity or else 0; and CARRIES, whether a load_t travels with each key. A kernel's `flip`
 * holds the bits to invert: an integer's sign, and all of it to descend; a float's sign to descend. */

#if KEY_BITS == 64
typedef ulong order_t;
#else
typedef uint order_t;
#endif
#define KEY_SIGN ((order_t)1 << (KEY_BITS - 1))
#define KEY_LAST ((order_t)(raw_t)-1)
#define DIGITS 256

/* An integer that compares as the key should: both zeros alike, and NaN last. */
static order_t order_of(const raw_t key, const order_t flip)
{
#if KEY_INFINITY && KEY_BITS == 32 && QI_PTX
    /* Adding 0 turns -0 into 0, and NVIDIA's arithmetic gives every NaN as 0x7FFFFFFF. */
    float sum;
    asm("fma.rn.f32 %0, %1, %2, 0f00000000;"
        : "=f"(sum)
        : "f"(as_float(key)), "f"(as_float(as_uint(1.0f) ^ flip)));
    return as_uint(sum) ^ (as_uint(as_int(sum) >> 31) | KEY_SIGN);
#elif KEY_INFINITY
    const order_t magnitude = key & (KEY_SIGN - 1);
    const order_t negative = 0 - ((key ^ flip) >> (KEY_BITS - 1));
    return magnitude > KEY_INFINITY ? KEY_LAST : KEY_SIGN + ((magnitude ^ negative) - negative);
#else
    return key ^ flip;
#endif
}

/* A key that no other follows. */
static raw_t last_key(const order_t flip)
{
    return KEY_INFINITY ? KEY_LAST : ~flip;
}

static uint digit_of(const raw_t key, const order_t flip, const int shift)
{
    return (uint)(order_of(key, flip) >> shift) % DIGITS;
}

/* Without a buffer of loads, each key carries its place in its row. */
static load_t load_at(global const load_t *loads, const size_t row_start, const place_t place)
{
    return loads ? loads[row_start + place] : (load_t)place;
}

/* Notes the bits in which some key differs from another, so that passes over the rest can go. */
static void note_varying(global uint *varying, const order_t bits)
{
    atomic_or(varying, (uint)bits);
#if KEY_BITS == 64
    atomic_or(varying + 1, (uint)(bits >> 32));
#endif
}

/* A bit for each digit whose pass runs. With `even`, the input lies in the output's buffer, so the
 * passes must be even in number. */
static uint running_passes(global const uint *varying, const int even)
{
    if (!varying)
        return (1u << KEY_BITS / 8) - 1;
    uint passes = 0;
#pragma unroll
    for (int pass = 0; pass < KEY_BITS / 8; pass++)
        passes |= (uint)((varying[pass / 4] >> 8 * (pass % 4)) % DIGITS != 0) << pass;
    passes = max(passes, 1u);
    return even && popcount(passes) % 2 ? passes | (passes + 1) : passes;
}

static bool is_running(const uint passes, const int shift)
{
    return passes >> shift / 8 & 1;
}

static uint passes_before(const uint passes, const int shift)
{
    return popcount(passes & ((1u << shift / 8) - 1));
}

/* The passes alternate between two buffers, so that the last one writes the output. These give the
 * buffer that the pass at `shift` reads, and the one that it writes. */
#define PASS_SOURCE(in, out, spare) \
    (!passes_before(passes, shift) ? (in) : popcount(passes >> shift / 8) % 2 ? (spare) : (out))
#define PASS_TARGET(out, spare) (popcount(passes >> shift / 8) % 2 ? (out) : (spare))

/* What the kernels of a sort in passes take after SORT_PARAMETERS. */
#define PASS_PARAMETERS                                                                         \
    global raw_t *keys_spare, global load_t *loads_spare, global uint *counts,                  \
        global uint *varying, const place_t parts, const place_t share, const int shift,        \
        const int even

#define SORT_PARAMETERS                                                                      \
    global const raw_t *keys_in, global raw_t *keys_out, global const load_t *loads_in, \
        global load_t *loads_out, const order_t flip, const place_t length

