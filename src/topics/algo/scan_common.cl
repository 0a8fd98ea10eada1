/* What every scan kernel does with one element, on top of the functions of scan_source.c.
 *
 * `at` is an element's place in the array, and `i` its place along the scanned axis. */

#if SCAN_SEGMENTED
/* Joining these is associative again, so the kernels need not know of segments. */
typedef struct {
    scan_value value;
    uint started;
} scan_state;

static scan_state scan_state_of(const scan_value value, const uint started)
{
    scan_state state;
    state.value = value;
    state.started = started;
    return state;
}

static scan_state scan_join(const scan_state a, const scan_state b)
{
    if (b.started)
        return b;
    return scan_state_of(scan_combine(a.value, b.value), a.started);
}

#define SCAN_VALUE(state) (state).value
#else
typedef scan_value scan_state;
#define scan_state_of(value, started) (value)
#define scan_join scan_combine
#define SCAN_VALUE(state) (state)
#endif

#define SCAN_NOTHING scan_state_of(scan_identity(), 0)
#define SCAN_PARAMETERS READER_PARAMETERS, global scan_stored *restrict out, global int *scan_faults
#define SCAN_ARGUMENTS READER_ARGUMENTS, out, scan_faults

static scan_state scan_load(SCAN_PARAMETERS, const index_t at, const index_t i)
{
    return scan_state_of(scan_input(SCAN_INPUTS(at), i), SCAN_STARTS(at));
}

static scan_value scan_previous(SCAN_PARAMETERS, const index_t at, const scan_state before)
{
    if (SCAN_STARTS(at))
        return scan_identity();
    return SCAN_VALUE(before);
}

#define SCAN_OPERANDS(at, i, before, after) \
    SCAN_INPUTS(at), i, scan_previous(SCAN_ARGUMENTS, at, before), SCAN_VALUE(after)

static void scan_store(SCAN_PARAMETERS, const index_t at, const index_t i, const index_t length,
                       const index_t inner, const scan_state before, const scan_state after)
{
    const scan_stored result = scan_to_stored(scan_output(SCAN_OPERANDS(at, i, before, after)));
#if SCAN_PLACED
    /* Mesa 22 miscompiles a 64-bit test of the sign here, so the place is narrowed first. */
    const index_t place = clamp(scan_place(SCAN_OPERANDS(at, i, before, after)), (scan_place_t)-1,
                                (scan_place_t)length);
    if (place >= length)
        atomic_xchg(scan_faults, SCAN_FAULT_INDEX);
    if ((uindex_t)place < (uindex_t)length)
        out[at + (place - i) * inner] = result;
#else
    out[at] = result;
#endif
}

/* Gives `running` the inclusive scan of SCAN_WIDTH elements of a line, which has `count` left. */
static void scan_load_run(SCAN_PARAMETERS, const index_t at, const index_t i, const index_t inner,
                          const index_t count, scan_state *running)
{
    if (count >= SCAN_WIDTH && inner == 1 && at % SCAN_WIDTH == 0) {
        SCAN_LOAD_WIDE(running, at, i)
    } else {
#pragma unroll
        for (int k = 0; k < SCAN_WIDTH; k++) {
            running[k] = SCAN_NOTHING;
            if (k < count)
                running[k] = scan_load(SCAN_ARGUMENTS, at + k * inner, i + k);
        }
    }
#pragma unroll
    for (int k = 1; k < SCAN_WIDTH; k++)
        running[k] = scan_join(running[k - 1], running[k]);
}

/* Writes the results of such a run, given all that comes before it. */
static void scan_store_run(SCAN_PARAMETERS, const index_t at, const index_t i, const index_t length,
                           const index_t inner, const index_t count, const scan_state before,
                           const scan_state *running)
{
    scan_state states[SCAN_WIDTH + 1];
    states[0] = before;
#pragma unroll
    for (int k = 0; k < SCAN_WIDTH; k++)
        states[k + 1] = scan_join(before, running[k]);
    if (!SCAN_PLACED && count >= SCAN_WIDTH && inner == 1 && at % SCAN_WIDTH == 0) {
#define SCAN_RESULT(k) \
    scan_to_stored(scan_output(SCAN_OPERANDS(at + k, i + k, states[k], states[k + 1])))
        *(global scan_results *)(out + at) = SCAN_RESULTS;
        return;
    }
#pragma unroll
    for (int k = 0; k < SCAN_WIDTH; k++)
        if (k < count)
            scan_store(SCAN_ARGUMENTS, at + k * inner, i + k, length, inner, states[k],
                       states[k + 1]);
}

