/* Makes a compiler's log speak of the user's own files and lines. */
#ifndef QI_USER_KERNELS_LOG_H
#define QI_USER_KERNELS_LOG_H

#include "driver/device.h"

/* Rewrites `log`, which came from building `source` with its #line directives. */
void qi_tidy_log(const qi_device *device, const char *source, qi_text *log);

#endif
