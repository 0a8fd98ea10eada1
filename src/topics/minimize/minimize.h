/* One minimisation. The methods see all the variables as one real vector. */
#ifndef QI_MINIMIZE_MINIMIZE_H
#define QI_MINIMIZE_MINIMIZE_H

#include "routine/routine.h"

#include <quern/minimize.h>

typedef struct qi_point {
    qn_array x, gradient;
    double loss, largest; /* the latter of the gradient */
} qi_point;

typedef struct qi_minimizer {
    qn_context *ctx;
    qn_minimize_options options; /* with the defaults filled in */
    qn_minimize_result result;
    qn_routine loss, with_gradient;
    int input_count, output_count, variable_count; /* of `loss` */
    const qn_array *given;                         /* its first inputs */
    qn_array *ports;                               /* the vector, and then its other inputs */
    double first_gradient;
} qi_minimizer;

qi_point qi_minimizer_evaluate(qi_minimizer *m, qn_array x);
/* Counts an iteration that has come to `at`, and says whether to go on. */
bool qi_minimizer_advance(qi_minimizer *m, const qi_point *at);

/* Each gives the vector that it ends at, and sets the reason. */
qn_array qi_lbfgs(qi_minimizer *m, qi_point at);
qn_array qi_adam(qi_minimizer *m, qi_point at);

#endif
