/* What the packing of filters and the launch of a convolution must agree on. */
#ifndef QI_NEURAL_CONV_PACK_H
#define QI_NEURAL_CONV_PACK_H

#include "topics/neural/window.h"

/* A depthwise filter's taps are unrolled, so a larger one goes as any other groups do. */
enum { QI_MOST_DEPTHWISE_TAPS = 81 };

static inline bool qi_is_depthwise(const qn_shape *filters)
{
    return filters->dims[2] == 1 && filters->dims[0] * filters->dims[1] <= QI_MOST_DEPTHWISE_TAPS;
}

/* The pixels and the outputs whose sums conv_bytes.cl holds in registers. */
typedef struct qi_byte_tile {
    int strip, panel;
} qi_byte_tile;

qi_byte_tile qi_byte_tile_of(const qi_device *device);

#endif
