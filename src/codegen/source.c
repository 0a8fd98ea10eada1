/* Writes elementwise kernels and readers, and puts a plan's source together. */
#include "codegen/source.h"

#include "codegen/steps.h"

const char *qi_kernel_name(const qi_plan *plan)
{
    static const char *const NAMES[] = {[QI_FORM_ELEMENTWISE] = "elementwise",
                                        [QI_FORM_TILED] = "tiled",
                                        [QI_FORM_ROWS] = "reduce_rows",
                                        [QI_FORM_COLUMNS] = "reduce_columns",
                                        [QI_FORM_READER] = "reader"};
    return NAMES[plan->shaping.form];
}

static void emit_body(qi_emitter *emitter, int width)
{
    qi_emit_stage(emitter, QI_STAGE_BODY, width);
}

static void emit_elementwise(qi_emitter *emitter)
{
    const qi_walker walker = {.visit = emit_body};
    int width = emitter->plan->shaping.width;
    qi_emit_signature(emitter, qi_kernel_name(emitter->plan));
    qi_emit(emitter, "const index_t worker = get_global_id(0), workers = get_global_size(0);");
    qi_emit_walk(emitter, 0, width, false, &walker);
    if (width > 1)
        qi_emit_walk(emitter, 0, width, true, &walker);
    qi_emit(emitter, "}");
}

/* Opens a loop over the tile, in which neighbouring work-items differ in `fast`. */
static void open_tile_loop(qi_emitter *emitter, const char *fast, const char *slow)
{
    if (!emitter->plan->shaping.chunks && emitter->plan->shaping.group >= 64)
        qi_emit(emitter, "#pragma unroll");
    qi_emit(emitter, "for (uint pass = 0; pass < TILE * TILE / WIDTH / GROUP; pass++) {");
    qi_emit(emitter, "const uint cell = (pass * GROUP + (uint)get_local_id(0)) * WIDTH;");
    qi_emit(emitter, "const int %s = cell %% TILE, %s = cell / TILE;", fast, slow);
}

static void emit_tile_load(qi_emitter *emitter, int index)
{
    const qi_step *step = &emitter->plan->steps[index];
    int width = emitter->plan->shaping.width;
    qi_operand read = qi_operand_named((qn_dtype)step->dtype, width, "read");
    qi_emit(emitter, "{");
    qi_emit_position(emitter, step->map);
    qi_operand elements = qi_emit_neighbours(emitter, index, width);
    qi_emit(emitter, "const %s read = %s;", qi_vector_type(read.dtype, width).text, elements.name);
    for (int lane = 0; lane < width; lane++)
        qi_emit(emitter, "tile%d[x][y + %d] = %s;", index, lane, qi_operand_lane(&read, lane).name);
    qi_emit(emitter, "}");
}

static void emit_tiled(qi_emitter *emitter)
{
    const qi_plan *plan = emitter->plan;
    int x = plan->shaping.rank - 1, y = x - 1, width = plan->shaping.width;
    qi_emit(emitter, "#define TILE %d", plan->shaping.tile);
    qi_emit(emitter, "#define WIDTH %d", width);
    qi_emit_signature(emitter, qi_kernel_name(plan));
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_is_tiled(plan, &plan->steps[i]))
            qi_emit(emitter, "local %s tile%d[TILE][TILE + 1];",
                    qi_vector_type((qn_dtype)plan->steps[i].dtype, 1).text, i);
    qi_emit(emitter,
            "const uindex_t block = get_group_id(0), wide = (n%d + TILE - 1) / TILE, high = (n%d + "
            "TILE - 1) / TILE;",
            x, y);
    qi_emit(emitter,
            "const index_t left = block %% wide * TILE, top = block / wide %% high * TILE;");
    if (y > 0) {
        qi_emit(emitter, "const index_t plane = block / wide / high;");
        qi_emit_indices(emitter, 0, y, "plane", qi_operand_named(QN_I32, 1, "n%d", y - 1).name, "");
    }
    open_tile_loop(emitter, "y", "x");
    qi_emit(emitter, "const index_t i%d = min(top + y, n%d - WIDTH), i%d = min(left + x, n%d - 1);",
            y, y, x, x);
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_is_tiled(plan, &plan->steps[i]))
            emit_tile_load(emitter, i);
    qi_emit(emitter, "}");
    qi_emit(emitter, "barrier(CLK_LOCAL_MEM_FENCE);");
    open_tile_loop(emitter, "x", "y");
    qi_emit(emitter, "const index_t i%d = top + y, i%d = left + x;", y, x);
    qi_emit(emitter, "if (i%d < n%d && i%d < n%d) {", y, y, x, x);
    emit_body(emitter, width);
    qi_emit(emitter, "}");
    qi_emit(emitter, "}");
    qi_emit(emitter, "}");
}

static void assemble(qi_emitter *emitter, qi_text *source)
{
    const char *index = qi_types[qi_index_type(emitter->plan)].value;
    qi_text_add(source, "typedef %s index_t;\ntypedef u%s uindex_t;\n\n", index, index);
    qi_text_absorb(source, &emitter->writer.functions);
    qi_text_absorb(source, &emitter->writer.code);
}

void qi_write_kernel(const qi_plan *plan, qi_text *source)
{
    qi_emitter emitter = {.writer.quick = plan->shaping.quick, .plan = plan};
    if (qi_plan_reduces(plan))
        qi_emit_reduction(&emitter, qi_kernel_name(plan));
    else if (plan->shaping.form == QI_FORM_TILED)
        emit_tiled(&emitter);
    else
        emit_elementwise(&emitter);
    assemble(&emitter, source);
}

/* Each function holds all the steps, and the compiler drops those that its result does not use. */
static void emit_read(qi_emitter *emitter, int number, int step, int width, const char *suffix)
{
    const qi_plan *plan = emitter->plan;
    int last = plan->shaping.rank - 1;
    qi_type_text type = qi_vector_type((qn_dtype)plan->steps[step].dtype, width);
    qi_emit(emitter, "static %s read%d%s(READER_PARAMETERS, const index_t at)", type.text, number,
            suffix);
    qi_emit(emitter, "{");
    qi_emit_indices(emitter, 0, last + 1, "at", qi_operand_named(QN_I32, 1, "n%d", last).name, "");
    if (width > 1 && last > 0) {
        qi_emit(emitter, "if (i%d + %d > n%d) {", last, width, last);
        qi_emit(emitter, "return (%s)(", type.text);
        for (int lane = 0; lane < width; lane++)
            qi_emit(emitter, "    read%d(READER_ARGUMENTS, at + %d)%s", number, lane,
                    lane + 1 < width ? "," : ");");
        qi_emit(emitter, "}");
    }
    emit_body(emitter, width);
    qi_operand value = qi_step_value(emitter, step);
    qi_emit(emitter, "return %s;", qi_operand_spread(&value, width).name);
    qi_emit(emitter, "}\n");
}

void qi_write_reader(const qi_plan *plan, const int *steps, int count, qi_text *source)
{
    qi_emitter emitter = {.writer.quick = plan->shaping.quick, .plan = plan};
    qi_text *code = &emitter.writer.code;
    qi_text_put(code, "#define READER_PARAMETERS ");
    qi_add_parameters(code, plan, true, ", ");
    qi_text_put(code, "\n#define READER_ARGUMENTS ");
    qi_add_parameters(code, plan, false, ", ");
    qi_text_put(code, "\n\n");
    for (int i = 0; i < count; i++) {
        emit_read(&emitter, i, steps[i], 1, "");
        emit_read(&emitter, i, steps[i], plan->shaping.width, "_wide");
    }
    assemble(&emitter, source);
}
