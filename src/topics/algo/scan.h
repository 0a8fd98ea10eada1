/* One scan, as scan.c checks it, scan_source.c writes its functions and scan_launch.c runs it. */
#ifndef QI_ALGO_SCAN_H
#define QI_ALGO_SCAN_H

#include "topics/algo/support.h"

#include <quern/scan.h>

/* The parameters of qi_scan_primitive. Its input has the result's type and shape. If `segmented`,
 * a second one of bools says where the segments start. */
typedef struct qi_scan_parameters {
    int32_t combiner; /* a qn_combiner */
    int32_t axis;
    uint32_t flags; /* qn_scan_flags */
    int32_t segmented;
} qi_scan_parameters;

extern const qi_primitive qi_scan_primitive;

/* Applies a user's template, whose `type`, `type_bytes`, `input` and `output` are filled in. The
 * inputs have the result's shape, and after them come any segment starts. */
qn_array qi_scan_by_template(const qn_scan_template *text, const char *const *names,
                             const qn_array *inputs, int count, qi_scan_parameters how,
                             qn_dtype dtype);

typedef struct qi_scan {
    /* `type`, `input` and `output` are filled in. With `op`, there is no `combine`. */
    qn_scan_template text;
    const qi_op *op;
    const char *const *names;
    int input_count;
    qn_dtype input_types[QN_MAX_SCAN_INPUTS + 1];
    qi_scan_parameters how;
    qn_dtype dtype;
} qi_scan;

/* Adds to a reader's source all that a scan kernel builds on, for runs of `width` elements. */
void qi_scan_write(const qi_scan *scan, int width, qi_text *source);

/* Adds only the functions that are made of the scan's text. They need index_t. */
void qi_scan_write_functions(const qi_scan *scan, qi_text *source);

/* Launches the scan, from a primitive's body. */
qn_array qi_scan_launch(qn_context *ctx, const qi_scan *scan, const qn_array *inputs);

const qi_op *qi_scan_operator(qn_combiner op);

/* The sharding rule; see scan_sharding.c. */
void qi_scan_shard(qn_context *ctx, struct qi_shard_call *call);

/* Gradient rules; see gradient.c. */
void qi_scan_vjp(qn_context *ctx, const qi_vjp *call);

#endif
