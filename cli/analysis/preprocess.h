/* Expands the macros and conditionals of OpenCL C whose includes are in place already. OpenCL has
 * no call that gives the compiler's own result of this. */
#ifndef QUERN_CLI_ANALYSIS_PREPROCESS_H
#define QUERN_CLI_ANALYSIS_PREPROCESS_H

#include "tokens.h"

/* Which macros a driver defines is not known, so a caller can try both extremes. */
typedef struct driver_macros {
    bool are_defined; /* whether to assume a new driver with every extension, or a bare old one */
    bool were_tested; /* set if a condition asked about one */
} driver_macros;

/* The tokens that the compiler sees, without attributes and pragmas, and then an empty one. NULL if
 * the expansion is too long or cannot be followed. The -D options among `build_options` count. */
const token *preprocess(arena *memory, const char *source, const char *build_options,
                        driver_macros *driver);

#endif
