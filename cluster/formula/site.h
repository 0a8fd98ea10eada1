/* A call in a formula that has a sharded argument, and the functions that distribute one. */
#ifndef QC_FORMULA_SITE_H
#define QC_FORMULA_SITE_H

#include "move.h"

typedef struct qc_site qc_site;

/* How one of the formulas' functions is distributed. The fields after `run` are for its use. */
typedef struct qc_function {
    const char *name;
    qc_part (*run)(qc_site *site);
    qc_rule rule;
    int variant;
    qn_array (*over_axes)(qn_array a, qn_axes axes);
    qn_array (*binary)(qn_array a, qn_array b);
} qc_function;

typedef struct qc_topic {
    const qc_function *functions;
    size_t count;
    bool makes_views; /* of a generator, these are generators too */
} qc_topic;

extern const qc_topic qc_topic_elementwise, qc_topic_reductions, qc_topic_products, qc_topic_views,
    qc_topic_along_axis, qc_topic_joins;

/* What a value has to do with the formula's sharded arguments, which the caller can see. */
typedef enum qc_aliasing {
    QC_FRESH,       /* nothing */
    QC_ALIAS_DENSE, /* it is one of them, or a view of all its elements in row order */
    QC_ALIAS_STRIDED
} qc_aliasing;

/* What a call gives of its first argument. It must not depend on the split or the number of ranks.
 */
typedef enum qc_view {
    QC_NO_VIEW,
    QC_VIEW_RESHAPED, /* a view of each rank's own elements, in the same order */
    QC_VIEW_LOCAL,    /* any other view of them */
    QC_VIEW_MOVED     /* NumPy gives a view, but under some split its elements change rank */
} qc_view;

struct qc_site {
    qn_cluster *cluster;
    qn_call *call;
    const qc_function *function;
    qc_aliasing aliasing; /* of the first argument */
    qc_view view;         /* set by the function */
};

/* The mark of a value. That of a generator has the whole, which is also the term's array; its
 * split is NULL until something needs it. Otherwise the term's array is the local one. */
typedef struct qc_mark {
    qc_part part;
    int depth; /* of the work pending on the whole */
    qc_aliasing aliasing;
} qc_mark;

/* Whether the term is, or holds, an array of which this rank has only a part. */
bool qc_is_sharded(qn_term *term);
qc_part qc_term_part(const qc_site *site, qn_term *term);
qc_part qc_argument(const qc_site *site, int index);

/* An array with the whole's shape and type that takes no memory, and must not be computed. */
qn_array qc_ghost(qn_cluster *cluster, const qc_part *part);
/* The built-in function, with `first` as its first argument. */
qn_array qc_run_on(const qc_site *site, qn_array first);

bool qc_given(const qc_site *site, const char *parameter);
bool qc_flag(const qc_site *site, const char *parameter);
int64_t qc_term_int(const qc_site *site, const qn_term *term);
/* The length of a tuple or list, or of an array that stands for one; 0 for a single value. */
int qc_item_count(const qc_site *site, const qn_term *term);
/* One of the axes that a term names, counted from 0. Raises an error for one out of range. */
int qc_axis_at(const qc_site *site, qn_term *term, int index, int rank);
/* Every one of them, as bits; None names all. */
uint32_t qc_axes_mask(const qc_site *site, qn_term *term, int rank);

/* Raises "this is not distributed<how>; ...". */
qc_part qc_refuse(const qc_site *site, const char *how);

qc_part qc_run_elementwise(qc_site *site);
qc_part qc_run_subscript(qc_site *site);
/* array([a, b]). */
qc_part qc_run_list(qc_site *site);

/* a[start:stop:step] along the split axis. */
qc_part qc_slice_split(qn_cluster *cluster, const qc_part *part, int64_t start, int64_t stop,
                       int64_t step);
/* Reduces over the axes, which stay with length 1. `rule` joins the ranks' results of `over_axes`.
 */
qc_part qc_reduce(qn_cluster *cluster, const qc_part *part, uint32_t mask,
                  qn_array (*over_axes)(qn_array, qn_axes), qc_rule rule);
qn_axes qc_kept_axes(uint32_t mask);
/* The result of a call that reduces `mask`, from a part that still has those axes. */
qc_part qc_drop_axes(const qc_site *site, qc_part kept, uint32_t mask);

#endif
