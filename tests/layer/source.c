/* Rewrites kernel source so that the real compiler refuses what the board lacks.
 *
 * Each missing type becomes a macro for an undeclared name. So code that the preprocessor drops
 * does no harm, and names made by token pasting or by build options are caught. */
#include "layer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))

static cl_icd_dispatch next;
static const board_profile *board;
static bool spoil_exp;
static long added_lines; /* before each program's own */

static void forbid(FILE *out, const char *prefix, const char *word, const char *width)
{
    fprintf(out, "#undef %s%s%s\n#define %s%s%s this_board_has_no_%s\n", prefix, word, width,
            prefix, word, width, word);
}

/* `first_width` is 1 to spare the scalar type. */
static void forbid_type(FILE *out, const char *type, size_t first_width)
{
    static const char *const PREFIXES[] = {"", "as_", "convert_"};
    static const char *const WIDTHS[] = {"", "2", "3", "4", "8", "16"};
    for (size_t p = 0; p < COUNT(PREFIXES); p++)
        for (size_t w = p ? 0 : first_width; w < COUNT(WIDTHS); w++)
            forbid(out, PREFIXES[p], type, WIDTHS[w]);
}

static void write_preamble(FILE *out)
{
    fputs("#undef cl_khr_fp64\n#undef cl_khr_fp16\n#undef cl_khr_subgroups\n"
          "#undef cl_khr_int64_base_atomics\n#undef cl_khr_int64_extended_atomics\n",
          out);
    forbid_type(out, "double", 0);
    forbid_type(out, "half", 1); /* every device has pointers to half */
    if (!board->has_long) {
        fputs("#undef __opencl_c_int64\n#undef cles_khr_int64\n#define __EMBEDDED_PROFILE__ 1\n",
              out);
        forbid_type(out, "long", 0);
        forbid_type(out, "ulong", 0);
        forbid(out, "", "LONG_MIN", "");
        forbid(out, "", "LONG_MAX", "");
        forbid(out, "", "ULONG_MAX", "");
    }
    if (!board->has_printf)
        forbid(out, "", "printf", "");
    if (!board->has_images) {
        static const char *const IMAGES[] = {"image1d_t", "image2d_t", "image3d_t", "sampler_t"};
        for (size_t i = 0; i < COUNT(IMAGES); i++)
            forbid(out, "", IMAGES[i], "");
    }
    /* Such a board compiles these, to values that mean nothing. */
    if (!(board->float_config & CL_FP_INF_NAN))
        fputs("#undef INFINITY\n#define INFINITY 0.125f\n#undef NAN\n#define NAN 0.25f\n", out);
}

static bool is_long_literal(const char *start, size_t length)
{
    char *end;
    unsigned long long value = strtoull(start, &end, 0);
    size_t suffix = length - (size_t)(end - start);
    if (strspn(end, "uUlL") < suffix)
        return false;
    return value > UINT32_MAX || memchr(end, 'l', suffix) || memchr(end, 'L', suffix);
}

static size_t token_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' ||
           (at[length] == '.' && isdigit((unsigned char)*at)))
        length++;
    return length ? length : 1;
}

static void write_start(FILE *out)
{
    if (spoil_exp)
        fputs("#define spoiled_exp(x) (exp(x) * 1.0001f)\n", out);
    if (board)
        write_preamble(out);
    fputs("#line 1\n", out);
}

static void write_rewritten(FILE *out, const char *source)
{
    write_start(out);
    for (const char *at = source; *at;) {
        size_t length = token_length(at);
        bool is_number = isdigit((unsigned char)*at) && (at == source || at[-1] != '.');
        if (strncmp(at, "#if", 3) == 0) /* the preprocessor has 64-bit numbers everywhere */
            length = strcspn(at, "\n");
        if (board && !board->has_long && is_number && is_long_literal(at, length))
            fputs("this_board_has_no_long", out);
        else if (spoil_exp && strncmp(at, "exp(", 4) == 0)
            fputs("spoiled_exp", out);
        else
            fwrite(at, 1, length, out);
        at += length;
    }
}

static FILE *open_text(char **text, size_t *size)
{
    FILE *out = open_memstream(text, size);
    if (!out)
        abort();
    return out;
}

static void record(const char *variable, const char *text)
{
    const char *path = getenv(variable);
    FILE *out = path ? fopen(path, "a") : NULL;
    if (out) {
        fprintf(out, "%s\n", text);
        fclose(out);
    }
}

static cl_program create_program(cl_context context, cl_uint count, const char **parts,
                                 const size_t *lengths, cl_int *code)
{
    char *joined, *rewritten;
    size_t size;
    FILE *out = open_text(&joined, &size);
    for (cl_uint i = 0; i < count; i++)
        fwrite(parts[i], 1, lengths && lengths[i] ? lengths[i] : strlen(parts[i]), out);
    fclose(out);
    record("QUERN_LAYER_SOURCES", joined);
    out = open_text(&rewritten, &size);
    write_rewritten(out, joined);
    fclose(out);
    const char *source = board || spoil_exp ? rewritten : joined;
    cl_program program = next.clCreateProgramWithSource(context, 1, &source, NULL, code);
    free(joined);
    free(rewritten);
    return program;
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data)
{
    options = options ? options : "";
    if (strstr(options, "-cl-std=CL2") || strstr(options, "-cl-std=CL3") ||
        strstr(options, "-cl-fp32-correctly-rounded-divide-sqrt"))
        return CL_INVALID_BUILD_OPTIONS;
    /* A compiler without double reads 0.1 as a float. */
    char *extended;
    if (asprintf(&extended, "%s -cl-single-precision-constant", options) < 0)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int code = next.clBuildProgram(program, count, devices, extended, notify, data);
    free(extended);
    return code;
}

/* Oclgrind's logs ignore #line, so this takes the added lines off. Zeros keep the log's length. */
static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info what,
                         size_t room, void *value, size_t *size)
{
    static const char PLACE[] = "input.cl:";
    cl_int code = next.clGetProgramBuildInfo(program, device, what, room, value, size);
    char *at = !code && what == CL_PROGRAM_BUILD_LOG ? value : NULL;
    while (at && (at = strstr(at, PLACE))) {
        char *start = at + strlen(PLACE);
        long line = strtol(start, &at, 10) - added_lines;
        line = line > 0 ? line : 0;
        for (char *digit = at; digit > start; line /= 10)
            *--digit = (char)('0' + line % 10);
    }
    return code;
}

static long count_added_lines(void)
{
    char *text;
    size_t size;
    long lines = 0;
    FILE *out = open_text(&text, &size);
    write_start(out);
    fclose(out);
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    free(text);
    return lines;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *code)
{
    record("QUERN_LAYER_KERNELS", name);
    return next.clCreateKernel(program, name, code);
}

void source_install(cl_icd_dispatch *table, const board_profile *profile, bool wrong_exp)
{
    next = *table;
    board = profile;
    spoil_exp = wrong_exp;
    table->clCreateProgramWithSource = create_program;
    table->clCreateKernel = create_kernel;
    if (board) {
        added_lines = count_added_lines();
        table->clBuildProgram = build_program;
        table->clGetProgramBuildInfo = build_info;
    }
}
