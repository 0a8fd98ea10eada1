/* Puts included files into a program's text, so that the cache key covers them, no driver's own
 * cache hides an edit, and no path has to be quoted for a driver. */
#ifndef QI_USER_KERNELS_INCLUDE_H
#define QI_USER_KERNELS_INCLUDE_H

#include "runtime/context.h"

/* Starts with `ctx` and `folders`; the caller frees the texts. */
typedef struct qi_expansion {
    qn_context *ctx;
    qi_text folders; /* to search, each ended by a zero */
    qi_text out;
} qi_expansion;

/* Makes the compiler's log call the next line `line` of `name`. */
void qi_mark_line(qi_text *text, int line, const char *name);

/* These add source to `out`, with #line directives that keep its names and numbers. A file that is
 * not found becomes an #error, which counts only if the compiler gets there. */
bool qi_expand_text(qi_expansion *expansion, const char *text, const char *name);
bool qi_expand_file(qi_expansion *expansion, const char *path);

#endif
