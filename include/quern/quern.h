/* Quern: array computing for C on any OpenCL device. This header includes all the others, except
 * quern/opencl.h and quern/cluster.h. Start with quern/context.h and quern/array.h.
 *
 * These rules hold in every header, unless a comment says otherwise:
 * - A function with the name of one of NumPy's behaves as that does in NumPy 2. An axis may be
 *   negative, to count from the last. "Row order" is C's order, in which the last index varies
 *   fastest. The "widest float" is float64, or float32 on a device that lacks float64.
 * - Arguments are borrowed. A new handle belongs to the innermost scope, which releases it: see
 *   qn_scope_begin. Each kind of handle has a _keep and a _free function like qn_keep and qn_free.
 * - Shapes and types are checked at the call. The first error stays on the context, and later calls
 *   do nothing and return empty handles, so you need check only once: see qn_error.
 * - A "lazy" function only records its work, which runs when the result is needed. Work that
 *   "fuses" shares a kernel, with no array stored in between. A function that "waits" does not
 *   return until the device has computed what it needs.
 * - An options struct starts with its own size, and a field left at zero takes its default: write
 *   qn_fft_options options = {.size = sizeof options, .norm = QN_FFT_ORTHO};
 * - Where an array argument is optional, pass the empty handle (qn_array){0} to leave it out. */
#ifndef QUERN_QUERN_H
#define QUERN_QUERN_H

#include <quern/argument.h>
#include <quern/array.h>
#include <quern/bench.h>
#include <quern/buffer.h>
#include <quern/cache.h>
#include <quern/check.h>
#include <quern/context.h>
#include <quern/convolve.h>
#include <quern/device.h>
#include <quern/elementwise.h>
#include <quern/factor.h>
#include <quern/fft.h>
#include <quern/file.h>
#include <quern/fit.h>
#include <quern/formula.h>
#include <quern/function.h>
#include <quern/global.h>
#include <quern/gradient.h>
#include <quern/histogram.h>
#include <quern/image.h>
#include <quern/index.h>
#include <quern/index_arrays.h>
#include <quern/intercept.h>
#include <quern/kernel.h>
#include <quern/linalg.h>
#include <quern/minimize.h>
#include <quern/model.h>
#include <quern/ndimage.h>
#include <quern/neural.h>
#include <quern/npy.h>
#include <quern/profile.h>
#include <quern/property.h>
#include <quern/random.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/routine.h>
#include <quern/sampled.h>
#include <quern/scan.h>
#include <quern/select.h>
#include <quern/sequence.h>
#include <quern/solve.h>
#include <quern/sort.h>
#include <quern/sparse.h>
#include <quern/special.h>
#include <quern/struct.h>
#include <quern/subscript.h>
#include <quern/template.h>
#include <quern/tensor.h>
#include <quern/types.h>
#include <quern/view.h>

#endif
