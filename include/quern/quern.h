/* Quern: array computing for C on any OpenCL device. This header brings in every topic. */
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
#include <quern/histogram.h>
#include <quern/image.h>
#include <quern/index.h>
#include <quern/intercept.h>
#include <quern/kernel.h>
#include <quern/linalg.h>
#include <quern/model.h>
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
#include <quern/solve.h>
#include <quern/sort.h>
#include <quern/sparse.h>
#include <quern/special.h>
#include <quern/struct.h>
#include <quern/template.h>
#include <quern/tensor.h>
#include <quern/types.h>
#include <quern/view.h>

#endif
