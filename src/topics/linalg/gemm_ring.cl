/* Multiplies the panels of gemm_pack.cl on Hopper's tensor cores.
 *
 * Each group stays for many tiles. Its last warp copies slabs into a ring of STAGES slots in local
 * memory, and the other eight multiply them, 16 rows each. A pair of barriers says when a slot is
 * full and when it is empty again.
 *
 * OpenCL's compiler refuses this much local memory, so `ring` has a size here that tensor_cores.c
 * finds and replaces in the PTX. */

#define SLAB_BYTES (TERMS * 128 * 128)
#define SLOT_BYTES ((1 + PANELS) * SLAB_BYTES)
#define SUMS (PANELS * 64) /* of each lane */
#define MULTIPLYING_WARPS 8
#define BAND 16 /* rows of tiles that run together, and so share their slabs in the cache */

#if PANELS == 1
#define SHAPE "m64n128k16"
#define SUM_OPERANDS(c) THIRTY_TWO(c, 0), THIRTY_TWO(c, 32)
#define OTHER_NUMBERS "%64, %65, %66"
#define SUM_NUMBERS \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
    "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
    "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#else
#define SHAPE "m64n256k16"
#define SUM_OPERANDS(c) THIRTY_TWO(c, 0), THIRTY_TWO(c, 32), THIRTY_TWO(c, 64), THIRTY_TWO(c, 96)
#define OTHER_NUMBERS "%128, %129, %130"
#define SUM_NUMBERS \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
    "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
    "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, " \
    "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, " \
    "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, " \
    "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, " \
    "%117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#endif

/* Starts on 16 of the depth, which replace the sums unless `adds`. */
#define START(c, left, right, adds)                                                      \
    asm volatile("//HOPPER wgmma.mma_async.sync.aligned." SHAPE ".f32.f16.f16 {" SUM_NUMBERS \
                 "}, " OTHER_NUMBERS ", 1, 1, 0, 0;"                                     \
                 : SUM_OPERANDS(c)                                                       \
                 : "l"(left), "l"(right), "n"(adds))

/* Starts on one term of a slab. */
INLINE void start_slab(float *sums, uint left, uint right, bool adds)
{
    ulong a = describe(left), b = describe(right);
    if (adds)
        START(sums, a, b, 1);
    else
        START(sums, a, b, 0);
#pragma unroll
    for (int step = 2; step < 8; step += 2)
        START(sums, a + step, b + step, 1);
}

/* A barrier's phase ends when all its arrivals and expected bytes have come. */
INLINE void await_phase(uint barrier_address, uint parity)
{
    uint is_over;
    do
        asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2; "
                     "selp.u32 %0, 1, 0, over; }"
                     : "=r"(is_over)
                     : "r"(barrier_address), "r"(parity)
                     : "memory");
    while (!is_over);
}

INLINE void arrive_for_warp(uint barrier_address)
{
    if (get_local_id(0) % 32 == 0)
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier_address) : "memory");
}

INLINE void copy_slab(uint to, global const uchar *from, uint barrier_address)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "n"(SLAB_BYTES), "r"(barrier_address)
                 : "memory");
}

/* A place in the ring, whose barriers follow its slots. */
typedef struct {
    uint base, slot, parity;
} cursor;

INLINE uint slot_of(cursor at)
{
    return at.base + at.slot * SLOT_BYTES;
}

INLINE uint full_barrier(cursor at)
{
    return at.base + STAGES * SLOT_BYTES + 16 * at.slot;
}

INLINE uint empty_barrier(cursor at)
{
    return full_barrier(at) + 8;
}

INLINE void advance(cursor *at)
{
    if (++at->slot == STAGES) {
        at->slot = 0;
        at->parity ^= 1;
    }
}

INLINE void copy_tile(cursor *at, global const uchar *left, global const uchar *right, int slabs)
{
    for (int slab = 0; slab < slabs; slab++, advance(at)) {
        await_phase(empty_barrier(*at), at->parity ^ 1);
        uint full = full_barrier(*at);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full),
                     "n"(SLOT_BYTES)
                     : "memory");
        copy_slab(slot_of(*at), left + (size_t)slab * SLAB_BYTES, full);
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++)
            copy_slab(slot_of(*at) + (1 + panel) * SLAB_BYTES,
                      right + ((size_t)panel * slabs + slab) * SLAB_BYTES, full);
    }
}

/* Four warps work together on 64 rows, which start `half_offset` bytes into the left slab. */
#if TERMS == 1

INLINE void multiply_tile(cursor *at, float *sums, uint half_offset, int slabs)
{
    uint previous = 0;
    for (int slab = 0; slab < slabs; slab++, advance(at)) {
        await_phase(full_barrier(*at), at->parity);
        FENCE(SUM_OPERANDS(sums));
        start_slab(sums, slot_of(*at) + half_offset, slot_of(*at) + SLAB_BYTES, true);
        COMMIT();
        WAIT_FOR_ALL_BUT_LAST();
        if (slab > 0)
            arrive_for_warp(previous);
        previous = empty_barrier(*at);
    }
    WAIT_FOR_ALL(SUM_OPERANDS(sums));
    arrive_for_warp(previous);
}

#else

/* The cores round toward zero, which would bias a long sum, so theirs end with each slab. While
 * four warps add those to ordinary sums, the cores work for the other four. */
INLINE void multiply_tile(cursor *at, float *sums, uint half_offset, int slabs)
{
    const uint low = SLAB_BYTES / 2;
    float terms[SUMS];
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        terms[i] = 0;
    for (int slab = 0; slab < slabs; slab++, advance(at)) {
        uint left = slot_of(*at) + half_offset, right = slot_of(*at) + SLAB_BYTES;
        await_phase(full_barrier(*at), at->parity);
        FENCE(SUM_OPERANDS(terms));
        start_slab(terms, left + low, right, false);
        start_slab(terms, left, right + low, true);
        COMMIT();
        WAIT_FOR_ALL(SUM_OPERANDS(terms));
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] = fma(terms[i], 0x1p-11f, sums[i]);
        FENCE(SUM_OPERANDS(terms));
        start_slab(terms, left, right, false);
        COMMIT();
        WAIT_FOR_ALL(SUM_OPERANDS(terms));
        arrive_for_warp(empty_barrier(*at));
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] += terms[i];
    }
}

#endif

/* Multiplies by 2^exponents in two steps, since that number may be no float. */
INLINE float4 unscale(float4 values, int4 exponents)
{
    int4 first = exponents >> 1;
    return values * as_float4((first + 127) << 23) * as_float4((exponents - first + 127) << 23);
}

/* The tile that runs at `turn`: (x, y, batch). */
INLINE int3 tile_at(int turn, int down, int across)
{
    int batch = turn / (down * across), within = turn % (down * across);
    int top = within / (BAND * across) * BAND, height = min(BAND, down - top);
    within -= top * across;
    return (int3)(within / height, top + within % height, batch);
}

kernel __attribute__((reqd_work_group_size(32 * MULTIPLYING_WARPS + 32, 1, 1))) void
multiply_panels(WRITER_PARAMETERS, PANEL_PARAMETERS, global const uchar *left,
                global const uchar *right, global const char *left_exponents,
                global const uint *right_exponents, global const uchar *verdicts, int tiles,
                int slabs, index_t rows, index_t columns)
{
    local uchar ring[RING_MARK] __attribute__((aligned(1024)));
    cursor at = {(uint)(size_t)ring, 0, 0};
    uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    /* After this the compiler knows that the whole warp has one number. */
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(warp));
    if (get_local_id(0) < STAGES) {
        cursor mine = {at.base, lane, 0};
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full_barrier(mine)) : "memory");
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty_barrier(mine)),
                     "n"(MULTIPLYING_WARPS)
                     : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp == MULTIPLYING_WARPS && lane > 0)
        return;

    for (int turn = get_group_id(0); turn < tiles; turn += get_num_groups(0)) {
        int3 tile = tile_at(turn, down, across);
        if (SCALED && !verdicts[(tile.z * down + tile.y) * across + tile.x])
            continue;
        size_t left_panel = LEFT_PANEL(tile.z, tile.y), right_panel = RIGHT_PANEL(tile.z, tile.x);
        if (warp == MULTIPLYING_WARPS) {
            copy_tile(&at, left + left_panel * slabs * SLAB_BYTES,
                      right + right_panel * slabs * SLAB_BYTES, slabs);
            continue;
        }
#if SCALED
        /* These are read now, so that they have arrived by the end. */
        int row_exponents[2];
        uint column_exponents[SUMS / 8];
#pragma unroll
        for (int h = 0; h < 2; h++)
            row_exponents[h] = left_exponents[left_panel * 128 + 16 * warp + 8 * h + lane / 4];
#pragma unroll
        for (int j = 0; j < SUMS / 8; j++)
            column_exponents[j] = right_exponents[right_panel * 32 + 4 * j + lane % 4];
#endif
        float sums[SUMS];
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] = 0;
        multiply_tile(&at, sums, warp / 4 * 64 * 128, slabs);

#pragma unroll
        for (int j = 0; j < SUMS / 8; j++) {
            int line = 16 * j + lane % 4 * 4;
            index_t column = ((index_t)tile.x * 128 * PANELS + line) / PARTS;
#pragma unroll
            for (int h = 0; h < 2; h++) {
                index_t row = (index_t)tile.y * 128 + 16 * warp + 8 * h + lane / 4;
                run values = {four_sums(sums, j, h)};
#if SCALED
                int4 exponents = convert_int4(as_char4(column_exponents[j])) + row_exponents[h];
                values.whole = unscale(values.whole, exponents);
#endif
                if (row < rows && column < columns)
                    WRITE_RUN((tile.z * rows + row) * columns + column, values, columns - column);
            }
        }
    }
}
