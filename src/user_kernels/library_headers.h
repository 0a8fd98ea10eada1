/* The device headers that are made from the code generator's own libraries, so that users' kernels
 * compute what arrays do. */
#ifndef QI_USER_KERNELS_LIBRARY_HEADERS_H
#define QI_USER_KERNELS_LIBRARY_HEADERS_H

#include "base/text.h"

void qi_write_complex_header(qi_text *text);
void qi_write_random_header(qi_text *text);

#endif
