/* The device headers that users' kernels may include, as in `#include <quern/random.h>`. */
#ifndef QI_USER_KERNELS_HEADERS_H
#define QI_USER_KERNELS_HEADERS_H

#include "base/text.h"

/* Adds the text of the header with that name; false if there is none. The text may include other
 * headers, is included only once, and sees QN_HAS_FLOAT64 and QN_HAS_INT64 as 0 or 1. */
bool qi_builtin_header(const char *name, qi_text *text);

#endif
