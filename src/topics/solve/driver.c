/* Runs a method in cycles, and decides from the true residual after each whether the solve is over.
 */
#include "topics/solve/solver.h"

#include <math.h>
#include <quern/elementwise.h>

enum {
    AHEAD_WITH_CALLBACKS = 8, /* which still run for the iterations queued after a halt */
    MOST_VAIN_CYCLES = 3
};

/* Leaves b - A x in R. */
static void measure(qn_solver *solver, bool x_is_zero)
{
    solver->queued = 0;
    if (x_is_zero) {
        qi_copy_vector(solver, QI_R, QI_B);
        solver->objective = solver->residual = solver->b_norm;
        return;
    }
    qi_reset_state(solver, -1, 1);
    qi_apply_map(solver, &solver->forward, (qi_product){QI_X, QI_R, .blends = true, .plus = QI_B});
    solver->objective = solver->residual = qi_vector_norm(solver, QI_R);
    if (solver->options.damping > 0)
        solver->objective =
            hypot(solver->residual, solver->options.damping * qi_vector_norm(solver, QI_X));
}

static void add_history(qn_solver *solver, double residual)
{
    double *history = solver->ctx->status
                          ? NULL
                          : qi_grow(solver->history, &solver->history_capacity,
                                    (size_t)solver->iterations + 1, sizeof *history);
    if (!history) {
        qi_raise(solver->ctx, QN_ERROR_MEMORY, "out of host memory");
        return;
    }
    solver->history = history;
    history[solver->iterations] = residual == 0 ? 0 : residual / solver->b_norm;
}

/* Waits for the queued iterations, and counts them. */
static void look(qn_solver *solver)
{
    double history[QI_HISTORY], *sums = solver->sums;
    int32_t done = qi_read_state(solver, history);
    for (int halt = 0; halt < QI_RECOVERED; halt++)
        sums[halt] = halt == (int)solver->halt;
    sums[QI_RUNNING] = done;
    if (!qi_combine(solver, QI_RECOVERED))
        return;
    done = (int32_t)(sums[QI_RUNNING] / solver->processes);
    solver->halted = false;
    solver->halt = QI_RUNNING;
    for (int halt = QI_REACHED; halt < QI_RECOVERED; halt++)
        solver->halt = sums[halt] != 0 ? (qi_halt)halt : solver->halt;
    for (; solver->done < done; solver->done++) {
        solver->iterations++;
        add_history(solver, history[solver->done % QI_HISTORY] * solver->unscale);
    }
}

static void report(qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    const qn_solve_progress progress = {
        sizeof progress, solver->iterations_before + solver->iterations,
        ctx->status ? NAN : solver->history[solver->iterations], solver->relaxation, solver};
    const qi_place place = ctx->place;
    ctx->place.pinned = false;
    bool goes_on = solver->options.progress(&progress, solver->options.progress_user);
    ctx->place = place;
    qn_scope_reset(solver->scratch);
    solver->sums[0] = !goes_on;
    solver->stopped = qi_combine(solver, 1) && solver->sums[0] != 0;
}

qn_array qn_solve_iterate(const qn_solve_progress *progress)
{
    qn_solver *solver = progress ? progress->solver : NULL;
    if (!solver)
        return qi_no_array(NULL);
    qn_context *ctx = solver->ctx;
    const qn_scope callers = solver->scratch;
    qi_enter(ctx, __func__);
    solver->scratch = qn_scope_begin(ctx);
    if (solver->method->form_x)
        solver->method->form_x(solver, QI_SNAPSHOT);
    else
        qi_copy_vector(solver, QI_SNAPSHOT, QI_X);
    qn_scope_end(solver->scratch);
    solver->scratch = callers;
    qn_array x = qi_lend(solver, QI_SNAPSHOT);
    qi_buffer_release(solver->vectors[QI_SNAPSHOT]);
    solver->vectors[QI_SNAPSHOT] = NULL;
    return solver->x_scale.context ? qn_multiply(x, solver->x_scale) : x;
}

/* How many iterations to queue before the next look. */
static int64_t batch_length(const qn_solver *solver)
{
    const qn_solve_options *options = &solver->options;
    bool wastes = !solver->system.combine &&
                  (solver->forward.kind == QI_MAP_CALLBACK || options->precondition ||
                   solver->adjoint.kind == QI_MAP_CALLBACK);
    int64_t length = wastes ? AHEAD_WITH_CALLBACKS
                            : qi_min(QI_HISTORY, qi_max(AHEAD_WITH_CALLBACKS, solver->queued));
    if (options->preconditioner.context)
        length = 1; /* a look costs less than one application in vain */
    if (options->progress)
        length = qi_min(length, options->progress_interval -
                                    solver->iterations % options->progress_interval);
    return qi_min(length, qi_min(solver->cycle_length - solver->queued,
                                 options->max_iterations - solver->iterations));
}

double qi_residual_unit(const qn_solver *solver)
{
    int exponent, most = qi_types[solver->dtype].component == QN_F32 ? 126 : 1022;
    frexp(solver->objective, &exponent);
    return ldexp(1, (int)qi_max(-most, qi_min(exponent, most)));
}

static void run_cycle(qn_solver *solver)
{
    const qi_method *method = solver->method;
    solver->unscale = qi_residual_unit(solver);
    qi_reset_state(solver, 1 / solver->unscale, 0);
    qi_apply_map(solver, NULL, (qi_product){QI_R, QI_R, .blends = true, .step = QI_START});
    if (method->start)
        method->start(solver);

    solver->done = 0;
    for (int64_t length = batch_length(solver); length > 0; length = batch_length(solver)) {
        for (; length > 0 && !qi_is_idle(solver); length--) {
            solver->queued++;
            method->iterate(solver);
        }
        int32_t before = solver->done;
        look(solver);
        if (!qi_is_over(solver) && solver->options.progress && solver->done > before &&
            solver->iterations % solver->options.progress_interval == 0)
            report(solver);
        if (qi_is_over(solver) || solver->halt || solver->stopped)
            break;
    }
    if (method->form_x)
        method->form_x(solver, QI_X);
}

/* Why to stop after a cycle that has not converged. A method's estimate drifts from the truth, and
 * a breakdown may be bad luck, so the solve goes on from the true residual while that helps. */
static qn_solve_reason judge(qn_solver *solver, bool iterated, int *vain_cycles)
{
    qn_solve_reason reason = solver->method->review ? solver->method->review(solver) : QI_GO_ON;
    qi_halt halt = solver->halt;
    if (reason != QI_GO_ON)
        return reason;
    if (halt == QI_NOT_FINITE || halt == QI_DIVERGED)
        return halt == QI_DIVERGED ? QN_SOLVE_DIVERGED : QN_SOLVE_NOT_FINITE;
    if (solver->stopped)
        return QN_SOLVE_STOPPED;
    if (solver->iterations >= solver->options.max_iterations)
        return QN_SOLVE_ITERATION_LIMIT;
    if (halt == QI_RECOVERED)
        return QI_GO_ON;
    bool claimed = halt == QI_REACHED || halt == QI_REACHED_LEAST_SQUARES;
    solver->strictness = claimed ? fmax(solver->strictness / 2, 0.125) : solver->strictness;
    double gain = halt == QI_RUNNING ? 1 - 1e-5 : 0.9;
    *vain_cycles = solver->objective < gain * solver->best ? 0 : *vain_cycles + 1;
    if (iterated && *vain_cycles < MOST_VAIN_CYCLES)
        return QI_GO_ON;
    return halt == QI_BREAKDOWN ? QN_SOLVE_BREAKDOWN : QN_SOLVE_STAGNATED;
}

static qn_solve_reason verdict(const qn_solver *solver)
{
    if (!isfinite(solver->objective) || !isfinite(solver->b_norm))
        return solver->halt == QI_DIVERGED ? QN_SOLVE_DIVERGED : QN_SOLVE_NOT_FINITE;
    return solver->objective <= solver->options.tolerance * solver->b_norm ? QN_SOLVE_CONVERGED
                                                                           : QI_GO_ON;
}

qn_solve_reason qi_drive(qn_solver *solver, bool guessed)
{
    solver->strictness = solver->unscale = 1;
    measure(solver, !guessed);
    add_history(solver, solver->objective);
    qn_solve_reason reason = verdict(solver);
    if (reason == QI_GO_ON && solver->lacks_diagonal)
        return QN_SOLVE_ZERO_DIAGONAL;
    solver->best = solver->objective;
    for (int vain_cycles = 0; reason == QI_GO_ON && !qi_is_over(solver);) {
        int64_t before = solver->iterations;
        run_cycle(solver);
        measure(solver, false);
        reason = verdict(solver);
        if (reason == QI_GO_ON)
            reason = judge(solver, solver->iterations > before, &vain_cycles);
        solver->best = fmin(solver->best, solver->objective);
    }
    return reason;
}
