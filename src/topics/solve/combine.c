/* Sums over all the processes of a solve. Each carries word of an error, so that none hangs. */
#include "runtime/transfer.h"
#include "topics/solve/solver.h"

#include <math.h>
#include <quern/linalg.h>

void qi_combine_with(qn_context *ctx, const qn_linear_operator *system, bool *over, double *sums,
                     size_t count)
{
    if (!system->combine || *over)
        return;
    sums[count] = ctx->status != QN_OK;
    system->combine(sums, count + 1, system->user);
    *over = sums[count] != 0;
    if (*over)
        qi_raise(ctx, QN_ERROR_DEVICE, "another process of the solve has failed");
}

bool qi_combine(qn_solver *solver, size_t count)
{
    qi_combine_with(solver->ctx, &solver->system, &solver->over, solver->sums, count);
    return !qi_is_over(solver);
}

void qi_share_sums(qn_solver *solver, int count)
{
    if (!solver->system.combine || qi_is_idle(solver))
        return;
    qn_context *ctx = solver->ctx;
    qn_dtype real = qi_types[solver->dtype].component;
    size_t parts = qi_is_complex(solver->dtype) ? 2 : 1, total = (size_t)count * parts;
    size_t size = qi_types[real].size, groups = (size_t)solver->groups;
    solver->halt = QI_RUNNING;
    bool has_sums = qi_read_partials(solver, total * groups * size) && !solver->halt;
    for (size_t i = 0; i < total; i++) {
        const char *partial = solver->host_partials;
        size_t first = i / parts * groups * parts + i % parts;
        solver->sums[i] = 0;
        for (size_t group = 0; has_sums && group < groups; group++)
            solver->sums[i] += qi_scalar_load(real, partial + (first + group * parts) * size).real;
    }
    /* Devices that round differently may not halt together, so one halt stops them all. */
    solver->sums[total] = solver->halt != QI_RUNNING;
    if (!qi_combine(solver, total + 1))
        return;
    solver->halted = solver->sums[total] != 0;
    solver->groups = 1;
    if (ctx->status || solver->halted)
        return;
    qi_convert_elements(solver->host_partials, real, solver->sums, QN_F64, total);
    qi_upload_in_turn(ctx, solver->state, solver->partials_offset, solver->host_partials,
                      total * size);
}

void qi_agree(qn_solver *solver, double *value)
{
    solver->sums[0] = *value / solver->processes;
    qi_combine(solver, 1);
    *value = solver->sums[0];
}

/* Squares are summed at three scales, one of which holds the largest without harm. */
double qi_combine_norm(qn_context *ctx, const qn_linear_operator *system, bool *over, double norm)
{
    if (!system->combine)
        return norm;
    int band = norm > 0x1p400 ? 2 : norm < 0x1p-400 ? 0 : 1;
    double sums[4] = {0}, scaled = ldexp(norm, 600 * (1 - band));
    sums[band] = scaled * scaled;
    qi_combine_with(ctx, system, over, sums, 3);
    if (isnan(sums[1]))
        return NAN;
    return hypot(ldexp(sqrt(sums[2]), 600), hypot(sqrt(sums[1]), ldexp(sqrt(sums[0]), -600)));
}

double qi_vector_norm(qn_solver *solver, int vector)
{
    double norm = qn_item(qn_norm(qi_lend(solver, vector)));
    qn_scope_reset(solver->scratch);
    return qi_combine_norm(solver->ctx, &solver->system, &solver->over, norm);
}
