/* Runs the subcommands' work on one device. */
#include "engine.h"

#include "command.h"

const char PROGRAM_NAME[] = "quern";

qn_context *engine_open(const char *selector)
{
    return showing_builds(qn_open(selector));
}

qn_status engine_finish(qn_context *ctx)
{
    return qn_finish(ctx);
}

void engine_close(qn_context *ctx)
{
    qn_close(ctx);
}

size_t engine_formula_all(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                          const qn_formula_options *options, qn_arg *results, size_t room)
{
    qn_array arrays[MOST_RESULTS];
    size_t made = qn_formula_all_with(ctx, formula, args, count, options, arrays, room);
    for (size_t i = 0; i < room; i++)
        results[i] = qn_arg_array(arrays[i]);
    return made;
}

qn_arg engine_load(qn_context *ctx, const char *path, const qn_load_options *options)
{
    return qn_arg_array(qn_load_with(ctx, path, options));
}

qn_status engine_save(qn_arg value, const char *path, const qn_save_options *options)
{
    return qn_save_with(array_of(value), path, options);
}

qn_status engine_save_all(qn_context *ctx, const qn_arg *values, size_t count, const char *path,
                          const qn_save_options *options)
{
    qn_array arrays[MOST_RESULTS] = {{ctx}};
    for (size_t i = 0; i < count; i++)
        arrays[i] = array_of(values[i]);
    return qn_save_all(arrays, NULL, count, path, options);
}

const char *engine_format(qn_arg value, const qn_format_options *options)
{
    return qn_format(array_of(value), options);
}

qn_arg engine_solve(qn_arg a, qn_arg b, qn_arg guess, const qn_solve_options *options,
                    qn_solve_result *result)
{
    qn_solve_options with_guess = *options;
    with_guess.guess = array_of(guess);
    return qn_arg_array(qn_solve(array_of(a), array_of(b), &with_guess, result));
}

void engine_largest(uint64_t *counts, int count)
{
    (void)counts, (void)count;
}
