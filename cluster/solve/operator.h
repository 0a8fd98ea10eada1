/* A matrix whose rows are sharded, as the operator that the core's solvers take. */
#ifndef QC_SOLVE_OPERATOR_H
#define QC_SOLVE_OPERATOR_H

#include "move.h"

/* The messages of one product. They are laid out once, so that an iteration allocates nothing on
 * the host, and a rank with an error can still take part. */
typedef struct qc_route {
    qn_rank_message *messages;
    MPI_Request *requests;
    int count;
    char *outgoing, *incoming;
    int64_t outgoing_size, incoming_size; /* in elements */
} qc_route;

/* The arrays of an operator. A dense matrix has no outer entries, and no places. */
enum {
    QC_OWN,            /* this rank's rows; of a sparse matrix, only in this rank's columns */
    QC_OUTER,          /* the other entries, in only the rows and columns that have any */
    QC_OUTER_ROWS,     /* those rows */
    QC_SENT,           /* the places in x that other ranks need, rank by rank */
    QC_SENT_ONCE,      /* the same without repeats */
    QC_MERGER,         /* adds up what comes back for one such place */
    QC_OWN_ADJOINT,    /* made at first need */
    QC_OUTER_ADJOINT,  /* likewise */
    QC_DIAGONAL,       /* of a square matrix */
    QC_BLOCK,          /* of a square dense matrix: this rank's rows in its own columns */
    QC_OWN_MAGNITUDES, /* abs of the first two, for an automatic solve */
    QC_OUTER_MAGNITUDES,
    QC_OPERATOR_ARRAYS
};

typedef struct qc_operator {
    qn_cluster *cluster;
    const qn_split *rows, *columns;
    qn_dtype dtype; /* of the vectors */
    bool sparse;
    qn_array arrays[QC_OPERATOR_ARRAYS];
    qc_route forward, backward;
} qc_operator;

/* Collective. The first four fields are set. The arrays belong to the innermost scope, and the
 * routes to the call. */
void qc_operator_open(qc_operator *op, qn_array local);
/* Makes what products with the adjoint need. */
void qc_operator_add_adjoint(qc_operator *op);
/* The same for products with abs(A), by which the solver scales rows and columns. */
void qc_operator_add_magnitudes(qc_operator *op);
/* For qn_solve_operator. Its maps talk without a meeting, so hold one before their first use. */
qn_linear_operator qc_operator_maps(qc_operator *op);

/* The part of qc_operator_open for a sparse matrix. */
void qc_open_sparse(qc_operator *op, qn_array local);
/* Lays a route out from the elements that go to each rank and come from each. With `repeats`, all
 * get the same ones. */
void qc_lay_route(const qc_operator *op, qc_route *route, const int64_t *to, const int64_t *from,
                  bool repeats);

#endif
