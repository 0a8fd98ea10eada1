/* Writes the straight-line code of small transforms. */
#ifndef QI_FFT_BUTTERFLIES_H
#define QI_FFT_BUTTERFLIES_H

#include "topics/fft/transform.h"

/* Defines `dft<radix>(vector *v)`, the forward transform of v[0] to v[radix - 1] in place, for a
 * radix from 2 to QI_LARGEST_RADIX. It needs fft_common.cl before it. */
void qi_write_butterfly(qi_text *source, int radix, qn_dtype dtype);

#endif
