/* How a transform is cut into passes, and each pass into tiles and stages. See fft_stages.cl. */
#ifndef QI_FFT_TILING_H
#define QI_FFT_TILING_H

#include "topics/fft/transform.h"

enum {
    QI_MOST_STAGES = 12,
    QI_ACROSS = 4 /* from this many neighbouring lines on, work-items run across them */
};

typedef struct qi_tiling {
    qn_dtype dtype;
    int length;       /* of the lines that this pass transforms */
    int64_t lines;    /* in all */
    int64_t gap;      /* between a line's elements in the input */
    int64_t done;     /* the same in the output */
    bool specialised; /* the kernel is compiled for this tile alone */
    int lanes;        /* lines in a vector */
    int shift;        /* a tile has lanes << shift lines */
    int stage_count;
    int radices[QI_MOST_STAGES];
    bool direct_read, direct_write; /* the first and the last stage use global memory */
    int rounds;                     /* in which the tile goes through local memory */
    int read_run, write_run;
    int row_pitch, block_pitch, line_pitch;
    int64_t local_bytes;
} qi_tiling;

/* The next pass of a transform of smooth length, for groups of `group` work-items. After it, the
 * length has shrunk and the inner axis has grown by the pass's length. */
qi_tiling qi_next_pass(const qi_device *device, const qi_transform *left, int group);

#endif
