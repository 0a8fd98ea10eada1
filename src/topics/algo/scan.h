/* One scan, as scan.c checks it, scan_source.c writes its functions and scan_launch.c runs it. */
#ifndef QI_ALGO_SCAN_H
#define QI_ALGO_SCAN_H

#include "topics/algo/support.h"

#include <quern/scan.h>

typedef struct qi_scan {
    /* `type`, `input` and `output` are filled in. With `op`, there is no `combine`. */
    qn_scan_template text;
    const qi_op *op;
    const char *const *names;
    int input_count;
    qi_node *nodes[QN_MAX_SCAN_INPUTS + 1]; /* of one shape: the inputs, then any segment starts */
    bool segmented;
    bool repeatable;
    qn_dtype dtype;
    int axis;
} qi_scan;

/* Adds to a reader's source all that a scan kernel builds on, for runs of `width` elements. */
void qi_scan_write(const qi_scan *scan, int width, qi_text *source);

/* A buffer with the results in row order. */
qi_buffer *qi_scan_launch(qn_context *ctx, const qi_scan *scan);

#endif
