/* The gradient of a square solve, by its adjoint system and not through its iterations. */
#include "gradient/rules.h"
#include "topics/solve/problem.h"

#include <quern/linalg.h>
#include <quern/sparse.h>
#include <stdlib.h>

/* The inputs of the call are b, and then the matrix unless that is sparse. */
typedef struct solved {
    qi_counted counted;
    qn_context *ctx;
    qn_solve_options options;
    qi_array sparse; /* holds its storage, if it has one */
} solved;

static void destroy(qi_counted *counted)
{
    solved *self = (solved *)counted;
    if (self->sparse.storage)
        qi_storage_release(self->ctx, self->sparse.storage);
    free(self);
}

static void solve_vjp(qn_context *ctx, const qi_vjp *call)
{
    const solved *self = (const solved *)call->attachment;
    qn_array a = self->sparse.storage ? qi_wrap_view(ctx, &self->sparse) : call->inputs[1];
    qn_solve_result result = {sizeof result};
    qn_array y =
        qn_solve(qn_transpose(qi_conjugate(a)), call->cotangents[0], &self->options, &result);
    if (!ctx->status && result.reason != QN_SOLVE_CONVERGED)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the adjoint system of a solve was not solved: %s",
                 qn_solve_reason_name(result.reason));
    call->gradients[0] = y;
    if (call->input_count > 1 && call->wanted[1])
        call->gradients[1] =
            QN_EXPR("-y.reshape(len(y), -1) @ conj($2).reshape(len(y), -1).T", y, call->outputs[0]);
}

static const qi_primitive SOLVE = {"solve", .vjp = solve_vjp};

bool qi_solve_needs_history(qn_array a, qn_array b, const qn_solve_options *given)
{
    qn_solve_options options;
    if (!qi_is_watched(a) && !qi_is_watched(b))
        return false;
    return qi_options_read(&options, sizeof options, given) && options.damping == 0 &&
           qn_ndim(a) == 2 && qn_dim(a, 0) == qn_dim(a, 1) && !qn_is_sparse(b) &&
           !(qn_is_sparse(a) && qi_is_watched(a));
}

qn_array qi_solve_with_history(qn_array a, qn_array b, const qn_solve_options *given,
                               qn_solve_result *result)
{
    qn_context *ctx = b.context;
    bool is_sparse = qn_is_sparse(a);
    qn_array constants[] = {qn_stop_gradient(b), is_sparse ? a : qn_stop_gradient(a)};
    qn_array found = qn_solve(constants[1], constants[0], given, result), x = qi_no_array(ctx);
    solved *self = ctx->status ? NULL : calloc(1, sizeof *self);
    if (self) {
        qn_solve_options o;
        qi_options_read(&o, sizeof o, given);
        /* A guess, a callback or a finished preconditioner belongs to the first system. */
        *self = (solved){{1, destroy},
                         ctx,
                         {sizeof o, o.method, o.flags, o.tolerance, o.max_iterations,
                          .relaxation = o.relaxation, .restart = o.restart}};
        if (is_sparse) {
            self->sparse = *qi_array_get_any(ctx, a);
            self->sparse.storage->references++;
        }
        const qi_application call = {&SOLVE, NULL, 0, &self->counted, 2 - is_sparse, 1};
        qi_with_history(ctx, &call, (const qn_array[]){b, a}, &found, &x);
        qi_counted_release(&self->counted);
    } else if (ctx) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    qn_free(found);
    qn_free(constants[0]);
    if (!is_sparse)
        qn_free(constants[1]);
    return x;
}
