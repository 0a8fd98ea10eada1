/* Asks the device for the sizes, offsets and number types that a program's text leaves open.
 *
 * This runs in the middle of a build, under the lock on the family's programs, so it goes to the
 * driver itself. */
#include "user_kernels/resolve.h"

#include <stdlib.h>
#include <string.h>

/* The answers for a type are its size, its components and the low 8 bytes of -1 / 2 in it. Those
 * for a member are its offset and size. */
enum { TYPE_WORDS = 4, MEMBER_WORDS = 2 };

static bool is_open(const qi_kernel_type *type)
{
    return !type->size && (type->form == QI_TYPE_NUMBER || type->form == QI_TYPE_STRUCT);
}

static void ask_about_number(qi_text *source, const char *name, size_t at)
{
    qi_text_add(source,
                "    {\n"
                "        union { %s qi_value; uint qi_words[2]; } qi_sample;\n"
                "        qi_sample.qi_words[0] = qi_sample.qi_words[1] = 0;\n"
                "        qi_sample.qi_value = (%s)(-1) / (%s)(2);\n"
                "        qi_out[%zu] = vec_step(%s);\n"
                "        qi_out[%zu] = qi_sample.qi_words[0];\n"
                "        qi_out[%zu] = qi_sample.qi_words[1];\n"
                "    }\n",
                name, name, name, at + 1, name, at + 2, at + 3);
}

static void ask_about_member(qi_text *source, const char *type, const char *member, size_t at)
{
    qi_text_add(
        source,
        "    qi_out[%zu] = (global char *)&((global %s *)qi_out)->%s - (global char *)qi_out;\n"
        "    qi_out[%zu] = sizeof(((global %s *)qi_out)->%s);\n",
        at, type, member, at + 1, type, member);
}

static void write_source(qi_text *source, const qi_resolver *resolver, bool in_detail)
{
    qi_text_add(source, "%s\n\nkernel void qi_measure(global uint *qi_out)\n{\n", resolver->source);
    for (size_t i = 0; i < resolver->type_count; i++) {
        const qi_kernel_type *type = &resolver->types[i];
        if (!is_open(type))
            continue;
        qi_text_add(source, "    qi_out[%zu] = sizeof(%s);\n", i * TYPE_WORDS, type->name);
        if (in_detail && type->form == QI_TYPE_NUMBER)
            ask_about_number(source, type->name, i * TYPE_WORDS);
        for (size_t k = type->first_member;
             in_detail && k < type->first_member + type->member_count; k++)
            ask_about_member(source, type->name, resolver->members[k].name,
                             resolver->type_count * TYPE_WORDS + k * MEMBER_WORDS);
    }
    qi_text_put(source, "}\n");
}

static int run(qn_context *ctx, const char *source, const char *options, uint32_t *answers,
               size_t bytes)
{
    const size_t one = 1;
    size_t largest_group;
    qi_text log = {0};
    qi_cl_program program = NULL;
    qi_cl_kernel kernel = NULL;
    qi_cl_memory memory = NULL;
    qi_cl_context context = ctx->family->context;
    ctx->stats.compiles++;
    int code = qi_cl_program_build(context, ctx->device.id, source, options, &log, &program);
    if (!code)
        code = qi_cl_kernel_create(program, ctx->device.id, "qi_measure", &kernel, &largest_group);
    if (!code)
        code = qi_cl_buffer_create(context, QI_CL_ON_DEVICE, bytes, &memory);
    if (!code)
        code = qi_cl_write(ctx->queue, memory, 0, bytes, answers, NULL);
    if (!code)
        code = qi_cl_set_argument(kernel, 0, sizeof(qi_cl_memory), &memory);
    if (!code)
        code = qi_cl_launch(ctx->queue, kernel, 1, NULL, &one, &one, NULL);
    if (!code)
        code = qi_cl_finish(ctx->queue);
    if (!code)
        code = qi_cl_read(ctx->queue, memory, 0, bytes, answers, NULL);
    qi_cl_memory_release(memory);
    qi_cl_kernel_release(kernel);
    qi_cl_program_release(program);
    qi_text_free(&log);
    return code;
}

/* -1 / 2 is 0 in a signed type, and negative only in a float. */
static void read_number(qi_kernel_type *type, const uint32_t *answers)
{
    uint32_t components = answers[1], size = components ? type->size / components : 0;
    uint64_t bits = 0;
    if (size && size <= sizeof bits) {
        memcpy(&bits, answers + 2, size);
        type->dtype = qi_dtype_find((char)(!bits ? 'i' : bits >> (8 * size - 1) ? 'f' : 'u'), size);
    }
    /* The device counts three components as four, so the text decides. */
    type->width = components == 4 && type->width == 3 ? 3 : (int32_t)components;
    if (!type->dtype)
        type->form = QI_TYPE_OPAQUE;
}

static void read_answers(qi_resolver *resolver, const uint32_t *answers, bool in_detail)
{
    for (size_t i = 0; i < resolver->type_count; i++, answers += TYPE_WORDS) {
        qi_kernel_type *type = &resolver->types[i];
        if (!is_open(type))
            continue;
        type->size = answers[0];
        if (type->form == QI_TYPE_NUMBER)
            read_number(type, answers);
        if (!in_detail)
            type->member_count = 0;
    }
    for (size_t i = 0; i < resolver->member_count; i++, answers += MEMBER_WORDS) {
        resolver->members[i].offset = answers[0];
        resolver->members[i].size = answers[1];
    }
}

static int ask(qn_context *ctx, const qi_resolver *resolver, bool in_detail, uint32_t *answers,
               size_t bytes)
{
    qi_text source = {0}, options = {0};
    write_source(&source, resolver, in_detail);
    qi_text_add(&options, "%s -w", resolver->build_options);
    int code = source.failed || options.failed
                   ? QI_CL_OUT_OF_HOST_MEMORY
                   : run(ctx, source.data, options.data, answers, bytes);
    qi_text_free(&source);
    qi_text_free(&options);
    return code;
}

bool qi_measure_types(qn_context *ctx, qi_resolver *resolver)
{
    size_t first = 0;
    while (first < resolver->type_count && !is_open(&resolver->types[first]))
        first++;
    if (first == resolver->type_count)
        return true;
    size_t bytes = (resolver->type_count * TYPE_WORDS + resolver->member_count * MEMBER_WORDS) *
                   sizeof(uint32_t);
    uint32_t *answers = calloc(bytes, 1);
    if (!answers)
        return qi_fail_memory(ctx);
    int code = ask(ctx, resolver, true, answers, bytes);
    bool in_detail = !code;
    if (code == QI_CL_BUILD_FAILURE)
        code = ask(ctx, resolver, false, answers, bytes);
    read_answers(resolver, answers, in_detail);
    free(answers);
    return code == QI_CL_BUILD_FAILURE || qi_check_cl(ctx, code, "measuring the program's types");
}
