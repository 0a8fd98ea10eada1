/* A device's measured tuning, kept as a small text file in the cache folder. */
#ifndef QI_RUNTIME_STORED_TUNING_H
#define QI_RUNTIME_STORED_TUNING_H

#include "runtime/context.h"

/* Applies what is stored for the device in `directory`, or in the default folder if that is NULL.
 * A missing or damaged file leaves the defaults. */
void qi_stored_tuning_apply(qi_device *device, const char *directory);
/* Applies the text of such a file. False, with nothing changed, unless all of it is understood. */
bool qi_stored_tuning_parse(qi_device *device, const char *text);

/* These refuse a context without a disk cache. */
bool qi_stored_tuning_path(qn_context *ctx, char *path, size_t room);
bool qi_stored_tuning_write(qn_context *ctx, const char *settings);
bool qi_stored_tuning_remove(qn_context *ctx);

#endif
