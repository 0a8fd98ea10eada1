/* What the kernels of a convolution over channels share. The host defines:
 *
 *   SAMPLE   the type of the images
 *   REAL     the type of the filters, in which products are summed
 *   TOTAL    the type of the result
 *   LANES    the output channels in a vector
 *   WRITE_LANES   those that are written at a time
 *   WRITES_ROWS   whether the epilogue has write0_in_row, with a row for each pixel
 *   place_t, uplace_t   int and uint, or long where the arrays need that
 *
 * Except in conv_bytes.cl, integers of 8 bits are multiplied as floats, which most devices are
 * fastest at. That is exact: 256 products of at most 255 * 255 stay below 2^24, and longer sums are
 * carried on in TOTAL. */
#pragma OPENCL FP_CONTRACT ON

#define EXACT_TERMS 256

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if LANES == 1
#define VECTOR(word) word
#define LOAD(at) (*(at))
#define STORE(value, at) (*(at) = (value))
#else
#define VECTOR(word) JOIN(word, LANES)
#define LOAD(at) VECTOR(vload)(0, at)
#define STORE(value, at) VECTOR(vstore)(value, 0, at)
#endif
#define CONVERT(type, value) JOIN(convert_, type)(value)

/* PoCL makes three copies of a kernel, and optimises each. The work of a kernel for CPUs is one
 * function that is kept out of them, which halves the time to compile it. */
#define OUT_OF_LINE __attribute__((noinline))

/* Pairs are (y, x), in the fields x and y of a vector. */
typedef struct geometry {
    int2 image, result, taps, stride, dilation, before;
    int channels, outputs; /* of all groups together */
    int depth, width;      /* the channels and outputs of one group */
} geometry;

#define GEOMETRY_PARAMETERS int4 sizes, int4 steps, int4 spacing, int4 counts
#define GEOMETRY                                                                            \
    {                                                                                       \
        sizes.lo, sizes.hi, steps.lo, steps.hi, spacing.lo, spacing.hi, counts.x, counts.y, \
            counts.z, counts.w                                                              \
    }

static bool is_inside(const geometry *g, int y, int x)
{
    return (uint)y < (uint)g->image.x && (uint)x < (uint)g->image.y;
}

/* The corner of the window of a result's pixel, and the row at which its image starts. */
typedef struct corner {
    place_t first_row;
    int y, x;
} corner;

static corner corner_of(const geometry *g, uplace_t pixel)
{
    const uplace_t row = pixel / g->result.y, image = row / g->result.x;
    corner at;
    at.first_row = image * g->image.x;
    at.y = (int)(row - image * g->result.x) * g->stride.x - g->before.x;
    at.x = (int)(pixel - row * g->result.y) * g->stride.y - g->before.y;
    return at;
}

static place_t place_of(const geometry *g, place_t first_row, int y, int x)
{
    return ((first_row + y) * g->image.y + x) * g->channels;
}

#if QI_CHUNKS

#if WRITE_LANES == 1
typedef TOTAL written;
#else
typedef JOIN(TOTAL, WRITE_LANES) written;
#endif

#if WRITES_ROWS
#define WRITE_PIXEL(pixel, outputs, output, value) \
    write0_in_row(WRITER_ARGUMENTS, pixel, output, value)
#else
#define WRITE_PIXEL(pixel, outputs, output, value) \
    write0_wide(WRITER_ARGUMENTS, (pixel) * (outputs) + (output), value)
#endif

/* A work-item's pixels and outputs. The outputs lie in one group, which has `skipped` before them.
 */
typedef struct block_place {
    place_t first_pixel;
    int group, skipped, first_output, height, width;
} block_place;

/* `size` is the pixels and the outputs of a whole block. */
static block_place place_block(const geometry *g, place_t batch, int2 size, place_t task)
{
    const int groups = g->outputs / g->width, blocks_across = (g->width + size.y - 1) / size.y;
    block_place at;
    at.group = task / blocks_across % groups;
    at.skipped = task % blocks_across * size.y;
    at.first_pixel = task / blocks_across / groups * size.x;
    at.first_output = at.group * g->width + at.skipped;
    at.height = min(batch * g->result.x * g->result.y - at.first_pixel, (place_t)size.x);
    at.width = min(g->width - at.skipped, size.y);
    return at;
}

/* It goes down the pixels, so that an output's bias and factors stay in registers. */
static inline void write_block(WRITER_PARAMETERS, local const TOTAL *totals, int pitch,
                               place_t first_pixel, int height, int outputs, int first_output,
                               int width)
{
#pragma nounroll
    for (int x = 0; x < width; x += WRITE_LANES) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (int y = 0; y < height; y++)
            WRITE_PIXEL(first_pixel + y, outputs, first_output + x,
                        *(local const written *)(totals + y * pitch + x));
    }
}

#endif
