/* Builds the loop IR of a kernel, or of the functions that another kernel calls, and prints it. */
#include "codegen/source.h"

#include "codegen/print.h"
#include "codegen/stencil.h"
#include "codegen/steps.h"

#include <stdlib.h>

const char *qi_kernel_name(const qi_plan *plan)
{
    static const char *const NAMES[] = {
        [QI_FORM_ELEMENTWISE] = "elementwise", [QI_FORM_TILED] = "tiled",
        [QI_FORM_STENCIL] = "stencil",         [QI_FORM_ROWS] = "reduce_rows",
        [QI_FORM_COLUMNS] = "reduce_columns",  [QI_FORM_FUNCTIONS] = "functions"};
    return NAMES[plan->shaping.form];
}

static void define_index_types(const qi_plan *plan, qi_text *source)
{
    const char *index = qi_types[qi_index_type(plan)].value;
    qi_text_add(source, "typedef %s index_t;\ntypedef u%s uindex_t;\n\n", index, index);
}

void qi_write_kernel(const qi_plan *plan, qi_text *source)
{
    qi_ir ir = {plan, .lanes = 1};
    qi_ir_add(&ir, QI_ENTRY, "%s", qi_kernel_name(plan));
    if (plan->shaping.loop_count)
        qi_build_loops(&ir);
    else if (plan->shaping.form == QI_FORM_TILED)
        qi_build_tiled(&ir);
    else if (plan->shaping.form == QI_FORM_STENCIL)
        qi_build_stencil(&ir);
    else
        qi_build_elementwise(&ir);
    qi_ir_end(&ir);
    define_index_types(plan, source);
    qi_print_ir(&ir, source);
    free(ir.statements);
}

static int given_step(const qi_plan *plan)
{
    int step = 0;
    while (plan->steps[step].kind != QI_STEP_GIVEN)
        step++;
    return step;
}

/* OpenCL's longest vector holds 8 complex values. */
static bool fits_vectors(const qi_plan *plan)
{
    for (int i = 0; plan->shaping.width > 8 && i < plan->step_count; i++)
        if (qi_is_complex((qn_dtype)plan->steps[i].dtype))
            return false;
    return true;
}

static void call_each_lane(qi_ir *ir, const char *name, int step, qi_operand value)
{
    qi_statement *call = qi_ir_add(ir, QI_EACH_LANE, "%s", name);
    *(step < 0 ? call->from : call->to) = value;
    qi_ir_end(ir);
}

/* The function `name` gives `step`, or for -1 runs the stores. Its wide form falls back on it for a
 * vector that runs over the end of a row. */
static void build_function(qi_ir *ir, const char *name, int step, bool is_wide)
{
    const qi_plan *plan = ir->plan;
    int last = plan->shaping.rank - 1;
    ir->lanes = is_wide ? plan->shaping.width : 1;
    ir->lane_axis = last;
    qn_dtype dtype = (qn_dtype)plan->steps[step < 0 ? given_step(plan) : step].dtype;
    qi_operand value = qi_operand_named(dtype, ir->lanes, "value");
    qi_statement *heading = qi_ir_add(ir, QI_FUNCTION, "%s%s", name, is_wide ? "_wide" : "");
    *(step < 0 ? heading->from : heading->to) = value;
    if (is_wide && !fits_vectors(plan)) {
        call_each_lane(ir, name, step, value);
        return;
    }
    qi_ir_indices(ir, qi_outer_axes(plan), "at", qi_operand_named(QN_I32, 1, "n%d", last).name, "");
    if (ir->lanes > 1 && last > 0 && !plan->shaping.has_whole_vectors) {
        qi_ir_if(ir, "i%d + %d > n%d", last, ir->lanes, last);
        call_each_lane(ir, name, step, value);
    }
    if (step < 0) {
        qi_store_results(ir);
    } else {
        qi_need(ir, step);
        value = qi_ir_value(ir, step);
        qi_ir_bare(ir, QI_RETURN)->from[0] = qi_operand_spread(&value, ir->lanes);
    }
    qi_ir_end(ir);
}

int64_t qi_writer_row_length(const qi_plan *plan)
{
    const qi_shaping *shaping = &plan->shaping;
    bool has_rows = shaping->chunks && shaping->rank == 2 && shaping->has_whole_vectors;
    return has_rows && fits_vectors(plan) ? plan->lengths[1] : 0;
}

/* Runs the stores of a vector whose row and column the caller knows. */
static void build_row_writer(qi_ir *ir, const char *functions)
{
    const qi_plan *plan = ir->plan;
    qn_dtype dtype = (qn_dtype)plan->steps[given_step(plan)].dtype;
    qi_statement *heading = qi_ir_add(ir, QI_FUNCTION, "%s0_in_row", functions);
    heading->number = 1;
    heading->from[0] = qi_operand_named(dtype, ir->lanes, "value");
    ir->bound |= qi_outer_axes(plan);
    qi_store_results(ir);
    qi_ir_end(ir);
}

void qi_write_functions(const qi_plan *plan, const qi_naming *naming, const int *steps, int count,
                        qi_text *source)
{
    qi_ir ir = {plan};
    for (int i = 0; i < qi_max(count, 1); i++) {
        char name[64];
        qi_print(name, sizeof name, "%s%d", naming->functions, i);
        build_function(&ir, name, count ? steps[i] : -1, false);
        build_function(&ir, name, count ? steps[i] : -1, true);
    }
    if (!count && qi_writer_row_length(plan))
        build_row_writer(&ir, naming->functions);
    const char *index = qi_types[qi_index_type(plan)].value;
    if (*naming->prefix)
        qi_text_add(source, "#define index_t %s\n#define uindex_t u%s\n", index, index);
    else
        define_index_types(plan, source);
    qi_print_ir(&ir, source);
    free(ir.statements);
    if (*naming->prefix)
        qi_text_put(source, "#undef index_t\n#undef uindex_t\n");
    qi_text_add(source, "#define %s_PARAMETERS ", naming->macros);
    qi_print_parameters(source, plan, true, naming->prefix, ", ");
    qi_text_add(source, "\n#define %s_ARGUMENTS ", naming->macros);
    qi_print_parameters(source, plan, false, naming->prefix, ", ");
    qi_text_put(source, "\n\n");
}
