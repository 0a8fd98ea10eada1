/* Kernels that do nothing but read memory or multiply and add, on vectors of WIDTH SCALARs.
 * Each work-item leaves a whole number that the host can predict, and the compiler cannot. */

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if WIDTH == 1
#define VECTOR_OF(scalar) scalar
#define LOAD(address) (*(address))
#else
#define VECTOR_OF(scalar) JOIN(scalar, WIDTH)
#define LOAD(address) JOIN(vload, WIDTH)(0, address)
#endif
#define VECTOR VECTOR_OF(SCALAR)
#define WORDS VECTOR_OF(uint)

#define FOLD1(v) (v)
#define FOLD2(v) ((v).x + (v).y)
#define FOLD4(v) (FOLD2((v).lo) + FOLD2((v).hi))
#define FOLD8(v) (FOLD4((v).lo) + FOLD4((v).hi))
#define FOLD16(v) (FOLD8((v).lo) + FOLD8((v).hi))

uint add_lanes(VECTOR value)
{
    WORDS words = JOIN(convert_, WORDS)(value);
    return JOIN(FOLD, WIDTH)(words);
}

#ifdef FILL
/* Seven values, so that reading the wrong place gives another sum. */
kernel void fill_pattern(global float *data, int run)
{
    uint first = (uint)get_group_id(0) * (uint)get_local_size(0) * run + (uint)get_local_id(0);
    for (int i = 0; i < run; i++) {
        uint at = first + i * (uint)get_local_size(0);
        data[at] = (float)(at % 7);
    }
}
#endif

#ifdef GLOBAL_READS
/* Each round reads 16 vectors, and a group's neighbours read neighbouring ones. */
kernel void read_global(global const VECTOR *data, global uint *totals, int rounds)
{
    uint step = CHUNKS ? 1 : (uint)get_local_size(0);
    data += (uint)get_group_id(0) * step * 16 * rounds + (uint)get_local_id(0);
    VECTOR a = 0, b = 0, c = 0, d = 0;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 4; i++, data += 4 * step) {
            a += data[0];
            b += data[step];
            c += data[2 * step];
            d += data[3 * step];
        }
    }
    totals[get_global_id(0)] = add_lanes(a + b + c + d);
}
#endif

#ifdef ROW
/* Each round reads a column of eight rows, in which four vectors are ones. */
kernel void read_local(global uint *totals, int rounds, int one)
{
    local VECTOR tile[8 * ROW];
    int at = (int)get_local_id(0);
    for (int i = at; i < 8 * ROW; i += (int)get_local_size(0))
        tile[i] = (float)((i + i / ROW) & one);
    barrier(CLK_LOCAL_MEM_FENCE);
    VECTOR a = 0, b = 0, c = 0, d = 0;
    for (int round = 0; round < rounds; round++) {
        local const VECTOR *column = tile + ((at + round) & (ROW - 1));
        a += column[0] + column[4 * ROW];
        b += column[ROW] + column[5 * ROW];
        c += column[2 * ROW] + column[6 * ROW];
        d += column[3 * ROW] + column[7 * ROW];
    }
    totals[get_global_id(0)] = add_lanes(a + b + c + d);
}
#endif

#ifdef CHAINS
/* CHAINS independent vectors hide the latency of a step. Each round takes STEPS steps on each, and
 * with factor and term both 1, a step counts up by one. */
kernel void multiply_add(global uint *totals, int rounds, int one, int also_one,
                         global const uint *seeds)
{
    const VECTOR factor = (SCALAR)one, term = (SCALAR)also_one;
    VECTOR x[CHAINS];
    seeds += get_global_id(0) & 15;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        x[chain] = JOIN(convert_, VECTOR)(LOAD(seeds + chain * WIDTH));
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
#pragma unroll
            for (int chain = 0; chain < CHAINS; chain++)
                x[chain] = STEP(x[chain], factor, term);
        }
    }
    uint total = 0;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        total += add_lanes(x[chain]);
    totals[get_global_id(0)] = total;
}
#endif

#ifdef COUNTER
kernel void count_launch(global uint *count)
{
    *count += COUNTER;
}
#endif
