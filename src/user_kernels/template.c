/* Writes the kernels of elementwise and reduction templates.
 *
 * After the user's parameters come qi_first, qi_step, qi_count and qi_run. A reduction adds
 * qi_partials, qi_results, qi_shared and qi_merges; apply.c passes them. */
#include "user_kernels/kernel.h"

#include <quern/template.h>

enum { LANES = 8 };

typedef struct recipe {
    qi_kernel_use use;
    const char *parameters;
    const char *body; /* the statement, or the map */
    const char *type, *neutral, *combine;
    qn_template_options options;
    qi_build build;
    const char *index; /* its type */
    bool names_n;
} recipe;

#define ADD(self, ...) qi_text_add(&(self)->build.expansion.out, __VA_ARGS__)

/* The log names the part in which a mistake lies, and counts lines from its start. */
static void add_part(recipe *self, const char *text, const char *name)
{
    if (text) {
        qi_expand_text(&self->build.expansion, text, name);
        qi_mark_line(&self->build.expansion.out, 1, "template");
    }
}

static void add_head(recipe *self)
{
    qi_declaration declaration;
    ADD(self, "kernel void %s(", self->options.name);
    qi_mark_line(&self->build.expansion.out, 1, "parameters");
    qi_word word = qi_first_parameter(self->parameters);
    for (const char *start = word.start; qi_read_parameter(&word, &declaration);
         start = word.start) {
        ADD(self, "%s%.*s%s", declaration.stars && !declaration.space ? "global " : "",
            (int)(word.start - start), start, word.length ? "" : "\n,");
        self->names_n |= qi_word_is(declaration.name, "n");
    }
    qi_mark_line(&self->build.expansion.out, 1, "template");
    const char *index = self->index;
    ADD(self, "    %s qi_first, %s qi_step, %s qi_count, %s qi_run", index, index, index, index);
    if (self->use == QI_USE_REDUCTION)
        ADD(self,
            ",\n    global const %s *qi_partials, global %s *qi_results, local %s *qi_shared, int "
            "qi_merges",
            self->type, self->type, self->type);
    ADD(self, ")\n{\n");
    if (!self->names_n)
        ADD(self, "    const %s n = qi_count;\n    (void)n;\n", index);
    /* A CPU's work-item takes a run of elements, and a GPU's neighbours go in step. */
    if (self->build.expansion.ctx->device.tuning.chunks)
        ADD(self,
            "    const %s qi_start = get_global_id(0) * qi_run, qi_stride = 1;\n"
            "    const %s qi_end = min(qi_count, qi_start + qi_run);\n",
            index, index);
    else
        ADD(self,
            "    const %s qi_start = get_global_id(0), qi_stride = get_global_size(0);\n"
            "    const %s qi_end = qi_count;\n    (void)qi_run;\n",
            index, index);
}

static void add_elementwise(recipe *self)
{
    add_head(self);
    add_part(self, self->options.before, "before");
    ADD(self,
        "    ;\n    for (%s qi_at = qi_start; qi_at < qi_end; qi_at += qi_stride) {\n"
        "        const %s i = qi_first + qi_at * qi_step;\n        (void)i;\n",
        self->index, self->index);
    add_part(self, self->body, "statement");
    ADD(self, "        ;\n    }\n");
    add_part(self, self->options.after, "after");
    ADD(self, "    ;\n}\n");
}

static void add_mapping(recipe *self, const char *at, const char *total)
{
    ADD(self, "const %s i = qi_first + (%s) * qi_step;\n        (void)i;\n", self->index, at);
    ADD(self, "        %s = qi_combine(%s, (", total, total);
    add_part(self, self->body, "map");
    ADD(self, "        ));\n");
}

/* Separate totals let a CPU overlap the steps, and keep float sums closer. */
static void add_lanes(recipe *self)
{
    ADD(self,
        "    %s qi_lanes[%d];\n"
        "    for (int qi_lane = 0; qi_lane < %d; qi_lane++)\n"
        "        qi_lanes[qi_lane] = qi_total;\n"
        "    for (; !qi_merges && qi_at + %d <= qi_end; qi_at += %d)\n"
        "    for (int qi_lane = 0; qi_lane < %d; qi_lane++) {\n        ",
        self->type, LANES, LANES, LANES, LANES, LANES);
    add_mapping(self, "qi_at + qi_lane", "qi_lanes[qi_lane]");
    ADD(self,
        "    }\n    for (int qi_lane = 0; qi_lane < %d; qi_lane++)\n"
        "        qi_total = qi_combine(qi_total, qi_lanes[qi_lane]);\n",
        LANES);
}

static void add_group_total(recipe *self)
{
    ADD(self, "    const uint qi_item = get_local_id(0);\n"
              "    qi_shared[qi_item] = qi_total;\n"
              "    for (uint qi_half = get_local_size(0) / 2; qi_half > 0; qi_half /= 2) {\n"
              "        barrier(CLK_LOCAL_MEM_FENCE);\n"
              "        if (qi_item < qi_half)\n"
              "            qi_shared[qi_item] = qi_combine(qi_shared[qi_item], qi_shared[qi_item + "
              "qi_half]);\n"
              "    }\n"
              "    if (qi_item == 0)\n"
              "        qi_results[get_group_id(0)] = qi_shared[0];\n");
}

static void add_reduction(recipe *self)
{
    qi_kernel_type builtin;
    bool chunks = self->build.expansion.ctx->device.tuning.chunks;
    ADD(self, "%s qi_combine(%s a, %s b)\n{\n    return (", self->type, self->type, self->type);
    add_part(self, self->combine, "combine");
    ADD(self, "    );\n}\n\n");
    add_head(self);
    ADD(self, "    %s qi_at = qi_start;\n    %s qi_total = ", self->index, self->type);
    add_part(self, self->neutral, "neutral");
    ADD(self, "    ;\n");
    /* Rusticl 22 miscompiles a private array of structs. */
    if (chunks && qi_builtin_type(self->type, &builtin))
        add_lanes(self);
    ADD(self, "    for (; qi_merges && qi_at < qi_end; qi_at += qi_stride)\n"
              "        qi_total = qi_combine(qi_total, qi_partials[qi_at]);\n"
              "    for (; qi_at < qi_end; qi_at += qi_stride) {\n        ");
    add_mapping(self, "qi_at", "qi_total");
    ADD(self, "    }\n");
    if (chunks)
        ADD(self, "    (void)qi_shared;\n    qi_results[get_global_id(0)] = qi_total;\n");
    else
        add_group_total(self);
    ADD(self, "}\n");
}

static bool check(qn_context *ctx, const recipe *self)
{
    bool reduces = self->use == QI_USE_REDUCTION;
    if (!self->parameters || !self->body ||
        (reduces && (!self->type || !self->neutral || !self->combine)))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "a part of the template is NULL");
    if (qi_count_parameters(self->parameters) < 0)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "'%s' is no list of parameters such as 'float *y, const float *x, float a'",
                       self->parameters);
    qi_declaration parameter;
    for (qi_word word = qi_first_parameter(self->parameters); qi_read_parameter(&word, &parameter);)
        if (qi_word_is(parameter.name, "i"))
            return qi_fail(
                ctx, QN_ERROR_ARGUMENT,
                "'i' is the index, and would hide the parameter of that name; rename it");
    if (reduces && (self->options.before || self->options.after))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "a reduction has no code before or after its loop; call a function of the "
                       "preamble");
    return qi_is_name(self->options.name) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "'%s' is no name for a kernel", self->options.name);
}

static bool finish(qn_context *ctx, const recipe *self, qi_user_kernel *kernel)
{
    size_t count = (size_t)qi_count_parameters(self->parameters);
    kernel->use = self->use;
    kernel->loops = self->options.before || self->options.after;
    if (kernel->count != count + (self->use == QI_USE_REDUCTION ? 8 : 4))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "the parameters of '%s' cannot be read; write them without macros",
                       self->options.name);
    for (size_t i = 0; i < count; i++) {
        char element[QI_NAME_ROOM + 4];
        qi_print(element, sizeof element, "%s[i]", kernel->parameters[i].name);
        kernel->parameters[i].is_indexed = qi_holds_words(self->body, element);
    }
    if (qi_holds_words(self->body, "return"))
        qi_text_put(&kernel->log, "statement: warning: 'return' also skips the work-item's other "
                                  "elements; write 'continue'\n");
    return (!kernel->log.failed || qi_fail_memory(ctx)) &&
           qi_user_kernel_expose(ctx, kernel, count);
}

static qn_kernel create(qn_context *ctx, const char *operation, recipe *self,
                        const qn_template_options *given)
{
    bool reduces = self->use == QI_USE_REDUCTION;
    if (!qi_enter(ctx, operation) ||
        !qi_read_options(ctx, &self->options, sizeof self->options, given))
        return (qn_kernel){ctx};
    if (!self->options.name)
        self->options.name = reduces ? "reduction" : "elementwise";
    self->index = ctx->device.info.features & QN_HAS_INT64 ? "long" : "int";
    if (!check(ctx, self))
        return (qn_kernel){ctx};
    if (qi_build_begin(&self->build, ctx, self->options.program)) {
        add_part(self, self->options.preamble ? self->options.preamble : "", "preamble");
        (reduces ? add_reduction : add_elementwise)(self);
    }
    qi_program *program = qi_build_end(&self->build, "the template");
    qn_kernel kernel =
        program ? qi_user_kernel_create(ctx, program, self->options.name) : (qn_kernel){ctx};
    qi_program_release(ctx, program);
    if (kernel.generation &&
        !finish(ctx, self, qi_handle_peek(QI_HANDLE(kernel), &qi_user_kernel_kind))) {
        qn_kernel_free(kernel);
        return (qn_kernel){ctx};
    }
    return kernel;
}

qn_kernel qn_kernel_elementwise(qn_context *ctx, const char *parameters, const char *statement,
                                const qn_template_options *options)
{
    return create(ctx, __func__, &(recipe){QI_USE_ELEMENTWISE, parameters, statement}, options);
}

qn_kernel qn_kernel_reduction(qn_context *ctx, const char *parameters, const char *type,
                              const char *neutral, const char *map, const char *combine,
                              const qn_template_options *options)
{
    return create(ctx, __func__,
                  &(recipe){QI_USE_REDUCTION, parameters, map, type, neutral, combine}, options);
}
