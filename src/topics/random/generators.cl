/* The counter-based generators of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy
 * as 1, 2, 3" (2011). See codegen/library.h for the words T and V: here T is a position's type.
 *
 * The word at position p is word p % 4 of the block whose counter is (p / 4 in two words, stream,
 * purpose), and whose key is the seed. `method` is a qn_generator. */

static uint4 philox_T(uint4 counter, uint2 key)
{
#pragma unroll
    for (int turn = 0; turn < 10; turn++) {
#if QI_INT64
        const ulong first = (ulong)counter.x * 0xD2511F53U, second = (ulong)counter.z * 0xCD9E8D57U;
        const uint2 high = (uint2)((uint)(second >> 32), (uint)(first >> 32));
        const uint2 low = (uint2)((uint)second, (uint)first);
#else
        const uint2 high = mul_hi(counter.zx, (uint2)(0xCD9E8D57U, 0xD2511F53U));
        const uint2 low = counter.zx * (uint2)(0xCD9E8D57U, 0xD2511F53U);
#endif
        counter = (uint4)(high.x ^ counter.y ^ key.x, low.x, high.y ^ counter.w ^ key.y, low.y);
        key += (uint2)(0x9E3779B9U, 0xBB67AE85U);
    }
    return counter;
}

static uint4 threefry_T(uint4 counter, uint4 key)
{
    const uint keys[5] = {key.x, key.y, key.z, key.w, 0x1BD11BDAU ^ key.x ^ key.y ^ key.z ^ key.w};
    const uint left[8] = {10, 11, 13, 23, 6, 17, 25, 18};
    const uint right[8] = {26, 21, 27, 5, 20, 11, 10, 20};
    uint a = counter.x + key.x, b = counter.y + key.y, c = counter.z + key.z, d = counter.w + key.w;
#pragma unroll
    for (int turn = 0; turn < 20; turn++) {
        a += b;
        c += d;
        const uint mixed = rotate(b, left[turn % 8]) ^ a;
        b = rotate(d, right[turn % 8]) ^ c;
        d = mixed;
        if (turn % 4 == 3) {
            const int injection = turn / 4 + 1;
            a += keys[injection % 5];
            b += keys[(injection + 1) % 5];
            c += keys[(injection + 2) % 5];
            d += keys[(injection + 3) % 5] + injection;
        }
    }
    return (uint4)(a, b, c, d);
}

static uint4 block_T(int method, uint2 seed, uint stream, uint purpose, T block)
{
    const uint high = T_BITS == 32 ? 0 : (uint)(block >> 16 >> 16);
    const uint4 counter = (uint4)((uint)block, high, stream, purpose);
    return method ? threefry_T(counter, (uint4)(seed, 0, 0)) : philox_T(counter, seed);
}

static uint word_of_T(uint4 words, T position)
{
    const uint2 pair = position & 2 ? words.hi : words.lo;
    return position & 1 ? pair.y : pair.x;
}

static uint word_T(int method, uint2 seed, uint stream, uint purpose, T position)
{
    return word_of_T(block_T(method, seed, stream, purpose, position >> 2), position);
}

/* Four blocks side by side. A CPU multiplies the low halves of 64-bit lanes in one instruction. */
static uint16 four_philox_T(uint2 seed, uint stream, uint purpose, T block)
{
#if QI_INT64
    const ulong rest = upsample(purpose, stream);
    const ulong4 blocks = (ulong)block + (ulong4)(0, 1, 2, 3);
    const ulong2 by = (ulong2)(0xD2511F53U, 0xCD9E8D57U);
    ulong8 state = (ulong8)(blocks.x, rest, blocks.y, rest, blocks.z, rest, blocks.w, rest);
    uint4 key = (uint4)(seed.x, 0, seed.y, 0);
#pragma unroll
    for (int turn = 0; turn < 10; turn++) {
        const uint16 products = as_uint16((state & 0xFFFFFFFFUL) * (ulong8)(by, by, by, by));
        state = as_ulong8(products.s32107654ba98fedc ^ (uint16)(key, key, key, key)) ^ state >> 32;
        key += (uint4)(0x9E3779B9U, 0, 0xBB67AE85U, 0);
    }
    return as_uint16(state);
#else
    return 0; /* not called, but every compiler reads it */
#endif
}

static uint_N words_V(int method, uint2 seed, uint stream, uint purpose, V positions)
{
#if V_LANES == 1
    return word_T(method, seed, stream, purpose, positions);
#else
    const T first = positions.s0;
    T at[V_LANES];
    uint words[V_LANES];
    vstore_N(positions, 0, at);
#if V_LANES >= 4
    T strays = first & 3;
#pragma unroll
    for (int lane = 1; lane < V_LANES; lane++)
        strays |= at[lane] ^ (first + lane);
    if (!strays) {
#if V_LANES == 16 && QI_CHUNKS && QI_INT64 && defined(__ENDIAN_LITTLE__)
        if (!method)
            return four_philox_T(seed, stream, purpose, first >> 2);
#endif
#pragma unroll
        for (int i = 0; i < V_LANES / 4; i++)
            vstore4(block_T(method, seed, stream, purpose, (first >> 2) + i), i, words);
        return vload_N(0, words);
    }
#endif
    /* These copies take a running index, so that the ones above can stay in registers. */
    T places[V_LANES], held = -1;
    uint picked[V_LANES];
    uint4 block = 0;
    vstore_N(positions, 0, places);
#pragma unroll 1
    for (int lane = 0; lane < V_LANES; lane++) {
        if (places[lane] >> 2 != held) {
            held = places[lane] >> 2;
            block = block_T(method, seed, stream, purpose, held);
        }
        picked[lane] = word_of_T(block, places[lane]);
    }
    return vload_N(0, picked);
#endif
}

/* Lemire's method, "Fast random integer generation in an interval" (2019): the high half of word
 * times range is unbiased, once words whose low half is below 2^32 % range are drawn again. Each
 * draw has a purpose of its own, counted from that of the first. */
static uint redraw_T(int method, uint2 seed, uint stream, uint purpose, uint range, uint word,
                     T position)
{
    const uint least = (0U - range) % range;
    while (word * range < least)
        word = word_T(method, seed, stream, ++purpose, position);
    return word;
}

static uint_N below_V(int method, uint2 seed, uint stream, uint purpose, uint range, V positions)
{
    uint_N words = words_V(method, seed, stream, purpose, positions);
#if V_LANES == 1
    if (words * range < range)
        words = redraw_T(method, seed, stream, purpose, range, words, positions);
#else
    if (any(words * range < range)) {
        T at[V_LANES];
        uint each[V_LANES];
        vstore_N(positions, 0, at);
        vstore_N(words, 0, each);
#pragma unroll 1
        for (int lane = 0; lane < V_LANES; lane++)
            each[lane] = redraw_T(method, seed, stream, purpose, range, each[lane], at[lane]);
        words = vload_N(0, each);
    }
#endif
#if QI_CHUNKS && QI_INT64
    return convert_uint_N(convert_ulong_N(words) * (ulong)range >> 32);
#else
    return mul_hi(words, (uint_N)range);
#endif
}

static ulong below_wide_T(int method, uint2 seed, uint stream, uint purpose, ulong range,
                          T position)
{
    for (;; purpose += 2) {
        const ulong word = upsample(word_T(method, seed, stream, purpose, position),
                                    word_T(method, seed, stream, purpose + 1, position));
        if (word * range >= range || word * range >= (0UL - range) % range)
            return mul_hi(word, range);
    }
}
