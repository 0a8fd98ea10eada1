/* The kernel of a pass, which fft_stages.cl describes: it moves a tile between global and local
 * memory, and runs the stages on it. */

/* Runs the statement that follows for each of this work-item's share of `count` tasks. */
#define FOR_TASKS(count)                                                                           \
    UNROLLED for (int base = 0, task = item; base < (count); base += GROUP, task += GROUP)         \
        if ((count) % GROUP == 0 || task < (count))

#define BUTTERFLIES(radix, dft)                                                                    \
    FOR_TASKS(t.length / ROUNDS / radix << t.shift) {                                              \
        vector v[radix];                                                                           \
        int2 place = locate(t, task, radix, span / radix);                                         \
        gather(v, radix, tile + place.x, span / radix * t.row_pitch);                              \
        dft(v);                                                                                    \
        twiddle_from(v, radix, roots + place.y, span / radix);                                     \
        scatter(tile + place.x, span / radix * t.row_pitch, v, radix);                             \
    }

#define END_STAGE(radix)                                                                           \
    roots += span + radix;                                                                         \
    span /= radix;                                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE);

/* The stages between the read and the write. See qi_stage_table for the table. */
INLINE void run_stages(tiling t, local element *tile, global const int *radices,
                       global const element *roots)
{
    int item = get_local_id(0), span = t.length / FIRST;
#ifdef TILE
#define STAGE(radix, dft) BUTTERFLIES(radix, dft) END_STAGE(radix)
    STAGES
#else
#define STAGE(listed, dft) if (radix == listed) { BUTTERFLIES(listed, dft) } else
    while (span > 1) {
        int radix = *radices++;
        STAGES {
            int stride = span / radix;
            FOR_TASKS(t.length / radix << t.shift) {
                int2 place = locate(t, task, radix, stride);
                odd_butterfly(tile + place.x, stride * t.row_pitch, radix, roots + place.y, stride,
                              roots + span);
            }
        }
        END_STAGE(radix)
    }
#endif
}

/* The place in the tile of a round's result k of line 0, after the stages before the last. */
INLINE int place_of_result(tiling t, uint k, global const int *rows)
{
#if defined(TILE) && !QI_CHUNKS
    int place = k % BLOCKS * t.block_pitch, span = t.length / FIRST;
    k /= BLOCKS;
#undef STAGE
#define STAGE(radix, dft) span /= radix, place += k % radix * span * t.row_pitch, k /= radix;
    STAGES
    return place;
#else
    return rows[k] * t.row_pitch;
#endif
}

/* Where a group's lines lie in global memory. In a tile that is not full, the lines past those
 * `present` repeat the last one, and are not written. */
typedef struct {
    index_t first;
    int present;
    index_t gap, done; /* between a line's elements in the input, and in the output */
} window;

/* Where a line starts in the input and in the output, and which of the `rest` it is. */
typedef struct {
    index_t source, target, power;
} line_place;

INLINE line_place place_of_line(tiling t, window w, int number)
{
    uindex_t line = w.first + number, outer = line / (uindex_t)w.gap, within = line - outer * w.gap;
    index_t power = t.is_last ? 0 : within / (uindex_t)w.done;
    index_t source = outer * w.gap * t.length + within;
    line_place place = {source, source + power * w.done * (t.length - 1), power};
    return place;
}

/* A copy cuts each line into parts, each a task of up to 8 rows. Work-items that run in step need
 * neighbouring parts of a short line too. */
INLINE int copy_parts(tiling t, int along)
{
    int parts = (t.length + 7) / 8;
    return QI_CHUNKS || !along || parts >= 16 ? parts : t.length < 16 ? t.length : 16;
}

/* Runs the statement that follows for each `row` of a part. */
#define FOR_ROWS(part, parts)                                                                      \
    UNROLLED for (int step = 0; step < (QI_CHUNKS ? 8 : (t.length + parts - 1) / parts); step++)   \
        if ((row = QI_CHUNKS ? 8 * part + step : part + step * parts) < t.length)

/* The binary logarithm of the number of runs across the tile. */
INLINE int copy_shift(tiling t, int run)
{
    return t.shift + (run == LANES ? 0 : LANES == 4 ? 2 : 3);
}

#if READ_RUN > 1 && READS_ALONG
/* A CPU reads vectors along LANES lines, and transposes them. */
INLINE void copy_in(READER_PARAMETERS, tiling t, window w, local element *tile)
{
#pragma nounroll
    for (int line = 0; line < LANES << t.shift; line += LANES) {
#pragma nounroll
        for (int row = 0; row < t.length; row += LANES) {
            vector v[LANES];
#pragma nounroll
            for (int i = 0; i < LANES; i++) {
                vector value = READ((w.first + min(line + i, w.present - 1)) * t.length + row);
                v[i] = t.inverse ? SWAPPED(value) : value;
            }
            transpose(v);
#pragma unroll
            for (int i = 0; i < LANES; i++)
                *(local vector *)(tile + (row + i) * t.row_pitch + line) = v[i];
        }
    }
}
#elif FIRST == 1
INLINE void copy_in(READER_PARAMETERS, tiling t, window w, local element *tile)
{
    int item = get_local_id(0), row;
    const int shift = copy_shift(t, READ_RUN), parts = copy_parts(t, t.reads_along);
    FOR_TASKS(parts << shift) {
        int2 place = split_task(task, t.reads_along, parts, shift);
        int line = place.x * READ_RUN;
        index_t at = place_of_line(t, w, min(line, w.present - READ_RUN)).source;
        FOR_ROWS(place.y, parts) {
            read_run value = READ(at + row * w.gap);
#if READ_RUN == LANES
            value = t.inverse ? SWAPPED(value) : value;
#else
            value = t.inverse ? value.yx : value;
#endif
            *(local read_run *)(tile + row * t.row_pitch + line) = value;
        }
    }
}
#endif

#if WRITE_RUN > 1 && WRITES_ALONG
INLINE void copy_out(WRITER_PARAMETERS, tiling t, window w, local const element *tile,
                     global const int *rows, global const element *turns, real scale)
{
#pragma nounroll
    for (int line = 0; line < w.present; line += LANES) {
        const int count = min(LANES, w.present - line);
        /* The twiddle factors of a line's run are those of its first run, times one more. */
        index_t powers[LANES];
        union {
            vector whole;
            element at[LANES];
        } firsts[LANES];
#pragma nounroll
        for (int i = 0; !t.is_last && i < count; i++) {
            powers[i] = place_of_line(t, w, line + i).power;
#pragma nounroll
            for (int k = 0; k < LANES; k++)
                firsts[i].at[k] = root_at(turns, powers[i] * k);
        }
#pragma nounroll
        for (int row = 0; row < t.length; row += LANES) {
            vector v[LANES];
#pragma unroll
            for (int i = 0; i < LANES; i++)
                v[i] = *(local const vector *)(tile + place_of_result(t, row + i, rows) + line);
            transpose(v);
#pragma nounroll
            for (int i = 0; i < count; i++) {
                vector value = t.is_last ? v[i] * scale
                                         : times(times_each(v[i], firsts[i].whole),
                                                 root_at(turns, powers[i] * row));
                WRITE((w.first + line + i) * t.length + row, t.inverse ? SWAPPED(value) : value);
            }
        }
    }
}
#elif LAST == 1
INLINE void copy_out(WRITER_PARAMETERS, tiling t, window w, local const element *tile,
                     global const int *rows, global const element *turns, real scale)
{
    int item = get_local_id(0), row;
    const int shift = copy_shift(t, WRITE_RUN), parts = copy_parts(t, t.writes_along);
    FOR_TASKS(parts << shift) {
        int2 place = split_task(task, t.writes_along, parts, shift);
        if (place.x * WRITE_RUN >= w.present)
            continue;
        line_place line = place_of_line(t, w, place.x * WRITE_RUN);
        local const element *from = tile + place.x * WRITE_RUN * t.line_pitch;
        FOR_ROWS(place.y, parts) {
            write_run value = *(local const write_run *)(from + place_of_result(t, row, rows));
#if WRITE_RUN == LANES
            value = t.is_last ? value * scale : times(value, root_at(turns, line.power * row));
            WRITE(line.target + row * w.done, t.inverse ? SWAPPED(value) : value);
#else
            value = t.is_last ? value * scale : product(value, root_at(turns, line.power * row));
            WRITE(line.target + row * w.done, t.inverse ? value.yx : value);
#endif
        }
    }
}
#endif

#if FIRST > 1
#define FIRST_TASKS (TILE_ELEMENTS / FIRST)
#define HELD ((FIRST_TASKS + GROUP - 1) / GROUP)

INLINE void first_stage(READER_PARAMETERS, tiling t, window w, global const element *roots,
                        vector held[HELD][FIRST])
{
    const int item = get_local_id(0), stride = t.length / FIRST;
    FOR_TASKS(FIRST_TASKS) {
        int2 place = split_task(task, t.reads_along, stride, t.shift);
        index_t at = place_of_line(t, w, min(place.x, w.present - 1)).source;
#pragma unroll
        for (int j = 0; j < FIRST; j++) {
            vector value = READ(at + (place.y + j * stride) * w.gap);
            held[base / GROUP][j] = t.inverse ? SWAPPED(value) : value;
        }
    }
    FOR_TASKS(FIRST_TASKS) {
        int2 place = split_task(task, t.reads_along, stride, t.shift);
        FIRST_DFT(held[base / GROUP]);
        twiddle_from(held[base / GROUP], FIRST, roots + place.y, stride);
    }
}

INLINE void store_round(tiling t, local element *tile, vector held[HELD][FIRST], int round)
{
    const int item = get_local_id(0);
    FOR_TASKS(FIRST_TASKS) {
        int2 place = split_task(task, t.reads_along, t.length / FIRST, t.shift);
        scatter(tile + place.y * t.row_pitch + place.x * t.line_pitch, t.block_pitch,
                held[base / GROUP] + round * BLOCKS, BLOCKS);
    }
}
#endif

#if LAST > 1
INLINE void last_stage(WRITER_PARAMETERS, tiling t, window w, local const element *tile,
                       global const element *turns, real scale, int round)
{
    const int item = get_local_id(0);
    FOR_TASKS(t.length / ROUNDS / LAST << t.shift) {
        const int stride = t.length / LAST;
        int2 place = split_task(task, t.writes_along, stride / ROUNDS, t.shift);
        if (place.x >= w.present)
            continue;
        line_place line = place_of_line(t, w, place.x);
        vector v[LAST];
        gather(v, LAST, tile + place_of_result(t, place.y, 0) + place.x * t.line_pitch,
               t.row_pitch);
        LAST_DFT(v);
        int k = (uint)place.y / BLOCKS * FIRST + round * BLOCKS + (uint)place.y % BLOCKS;
        element common = 0;
        if (!t.is_last) {
            element powers[LAST];
#pragma unroll
            for (int j = 1; j < LAST; j++)
                powers[j] = root_at(turns, line.power * j * stride);
            twiddle(v, LAST, powers);
            common = root_at(turns, line.power * k);
        }
#pragma unroll
        for (int j = 0; j < LAST; j++) {
            vector value = t.is_last ? v[j] * scale : times(v[j], common);
            WRITE(line.target + (k + j * stride) * w.done, t.inverse ? SWAPPED(value) : value);
        }
    }
}
#endif

QI_KERNEL(GROUP) transform_pass(QI_TASK READER_PARAMETERS, WRITER_PARAMETERS,
                                global const int *table, global const element *turns, index_t lines,
                                index_t gap, index_t done, int length, int shift, int pitch,
                                int inverse, real scale, local vector *scratch)
{
#ifdef TILE
    const tiling t = TILE;
    gap = GAP;
    done = DONE;
#else
    const tiling t = {length, shift, pitch, 0, 1,
                      gap < ACROSS, done < ACROSS, inverse, gap == done};
#endif
    const index_t width = LANES << t.shift, first = (index_t)QI_GROUP * width;
    const window w = {first, min(lines - first, width), gap, done};
    local element *tile = (local element *)scratch;
    global const int *rows = table + MOST_STAGES;
    global const element *roots = (global const element *)(rows + (t.length + 3) / 4 * 4);

#if FIRST > 1
    vector held[HELD][FIRST];
    first_stage(READER_ARGUMENTS, t, w, roots, held);
    roots += t.length + FIRST;
#else
    copy_in(READER_ARGUMENTS, t, w, tile);
#endif
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
#if FIRST > 1
        if (round > 0)
            barrier(CLK_LOCAL_MEM_FENCE);
        store_round(t, tile, held, round);
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
        run_stages(t, tile, table, roots);
#if LAST > 1
        last_stage(WRITER_ARGUMENTS, t, w, tile, turns, scale, round);
#else
        copy_out(WRITER_ARGUMENTS, t, w, tile, rows, turns, scale);
#endif
    }
}
