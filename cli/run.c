/* quern run: builds a kernel, launches it with arguments by name, and prints or saves its outputs.
 */
#include "run.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct request {
    const char *kernel, *device, *build_options, *parameters;
    const char *global_text, *local_text, *offset_text;
    qn_grid global, local, offset; /* of rank 0 where they are not given */
    word_list outputs, defines, folders;
    long repeat;
    bool stats, round_up;
} request;

static int parse_sizes(const command *self, const char *name, const char *text, qn_grid *sizes)
{
    for (const char *at = text; at;) {
        char *end;
        errno = 0;
        long long size = strtoll(at, &end, 10);
        if (errno || end == at || size < 0 || sizes->rank == 3 || (*end && !strchr(",x", *end)))
            return fail_usage(self, "%s takes X, X,Y or X,Y,Z in whole numbers, not '%s'", name,
                              text);
        sizes->items[sizes->rank++] = size;
        at = *end ? end + 1 : NULL;
    }
    return EXIT_DONE;
}

static int load_kernel(const command *self, const request *r, invocation *s)
{
    qn_program_options options = {.size = sizeof options,
                                  .build_options = r->build_options,
                                  .defines = r->defines.words,
                                  .define_count = (size_t)r->defines.count,
                                  .include_dirs = r->folders.words,
                                  .include_dir_count = (size_t)r->folders.count};
    qn_program program = qn_program_from_file(s->ctx, s->path, &options);
    fputs(qn_program_log(program), stderr);
    size_t count = qn_program_kernel_count(program);
    if (count > 1 && !r->kernel) {
        for (size_t i = 0; i < count; i++)
            fprintf(stderr, "  --kernel %s\n", qn_program_kernel_name(program, i));
        return fail_usage(self, "%s has several kernels; pick one of those above", s->path);
    }
    s->kernel = qn_program_kernel(program, r->kernel);
    if (r->parameters)
        qn_kernel_declare(s->kernel, r->parameters);
    qn_kernel_info info = {.size = sizeof info};
    if (qn_kernel_describe(s->kernel, &info) != QN_OK)
        return EXIT_FAILED;
    if (!info.parameters)
        return fail_usage(
            self, "the driver does not tell the parameters of '%s'; give --parameters", info.name);
    s->bindings = calloc(info.parameter_count + 1, sizeof *s->bindings);
    if (!s->bindings)
        return fail("out of memory");
    for (; s->count < info.parameter_count; s->count++) {
        qn_parameter_info *parameter = &s->bindings[s->count].parameter;
        parameter->size = sizeof *parameter;
        qn_kernel_parameter(s->kernel, s->count, parameter);
    }
    return qn_error(s->ctx) == QN_OK ? EXIT_DONE : EXIT_FAILED;
}

static void print_signature(const invocation *s)
{
    qn_kernel_info info = {.size = sizeof info};
    qn_kernel_describe(s->kernel, &info);
    fprintf(stderr, "kernel void %s(%s)\n", info.name, info.parameters);
}

/* Prints a word so that a shell reads it back. */
static void print_word(const char *before, const char *word)
{
    bool is_plain = *word && !strpbrk(word, " \t\n'\"\\$`*?[](){}<>|&;#~!");
    fprintf(stderr, "%s%s", before, is_plain ? "" : "'");
    for (; *word; word++)
        fprintf(stderr, *word == '\'' ? "%c\\''" : "%c", *word);
    fputs(is_plain ? "" : "'", stderr);
}

static const char *placeholder_for(const binding *b)
{
    const qn_parameter_info *parameter = &b->parameter;
    if (is_pointer(b))
        return parameter->is_written ? "zeros(SHAPE)" : "FILE.npy";
    if (is_image(b))
        return parameter->is_written ? "zeros((HEIGHT, WIDTH, 4))" : "FILE.png";
    return parameter->kind == QN_PARAMETER_SAMPLER ? "linear,clamp"
           : parameter->kind == QN_PARAMETER_LOCAL ? "COUNT"
           : parameter->width == 1                 ? "NUMBER"
                                                   : "NUMBER,NUMBER,...";
}

/* A written image takes its size from the first image read, or else from --global. */
static bool is_missing(const request *r, const invocation *s, const binding *b)
{
    bool has_size = r->global.rank > 1;
    for (size_t i = 0; i < s->count; i++)
        has_size |= is_image(&s->bindings[i]) && !s->bindings[i].parameter.is_written;
    return !b->text && !(is_image(b) && b->parameter.is_written && has_size);
}

static void print_command_to_fill_in(const request *r, const invocation *s)
{
    print_word("\n  quern run ", s->path);
    const char *const options[][2] = {{" --kernel ", r->kernel},
                                      {" --global ", r->global_text},
                                      {" --local ", r->local_text},
                                      {" --offset ", r->offset_text},
                                      {" --build-options ", r->build_options},
                                      {" --parameters ", r->parameters},
                                      {" --device ", r->device}};
    for (size_t i = 0; i < COUNT(options); i++)
        if (options[i][1])
            print_word(options[i][0], options[i][1]);
    fputs(r->round_up ? " --round-up" : "", stderr);
    for (int i = 0; i < r->defines.count; i++)
        print_word(" -D ", r->defines.words[i]);
    for (int i = 0; i < r->folders.count; i++)
        print_word(" -I ", r->folders.words[i]);
    for (size_t i = 0; i < s->words.count; i++) {
        fprintf(stderr, " %s", s->words.names[i]);
        print_word("=", value_text(&s->words, i));
    }
    const binding *end = s->bindings + s->count;
    for (const binding *b = s->bindings; b < end; b++) {
        if (is_missing(r, s, b)) {
            fprintf(stderr, " %s", b->parameter.name);
            print_word("=", placeholder_for(b));
        }
    }
    for (const binding *b = s->bindings; b < end; b++) {
        if (b->parameter.is_written) {
            fprintf(stderr, " -o %s", b->parameter.name);
            print_word("=", b->output ? b->output : is_image(b) ? "OUT.png" : "OUT.npy");
        }
    }
    fputs("\n\n", stderr);
}

/* A name that is no parameter may still serve the formulas after it. */
static bool is_used_later(const values *words, size_t index)
{
    const char *name = words->names[index];
    size_t length = strlen(name);
    for (size_t later = index + 1; later < words->count; later++) {
        const char *text = value_text(words, later);
        for (const char *at = text; !qn_can_load(text) && (at = strstr(at, name)); at += length)
            if ((at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
                !(isalnum((unsigned char)at[length]) || at[length] == '_'))
                return true;
    }
    return false;
}

static int match_outputs(const command *self, const request *r, invocation *s)
{
    for (int i = 0; i < r->outputs.count; i++) {
        const char *word = r->outputs.words[i];
        size_t length = strcspn(word, "=");
        binding *b = word[length] ? find_binding(s, word, length) : NULL;
        if (!b || !b->parameter.is_written) {
            print_signature(s);
            return fail_usage(
                self, "-o takes PARAM=FILE for a parameter that the kernel writes, not '%s'", word);
        }
        if (b->output)
            return fail_usage(self, "-o names '%s' twice", b->parameter.name);
        b->output = word + length + 1;
        if (!qn_can_load(b->output) && !s->words.files.output_format)
            return fail_usage(self, "the extension of '%s' gives no format; use .npy, .csv or .png",
                              b->output);
    }
    return EXIT_DONE;
}

static int match_words(const command *self, const request *r, invocation *s)
{
    for (size_t i = 0; i < s->words.count; i++) {
        const char *name = s->words.names[i];
        binding *b = find_binding(s, name, strlen(name));
        if (b) {
            b->text = value_text(&s->words, i);
            b->is_used = is_used_later(&s->words, i);
        } else if (!is_used_later(&s->words, i)) {
            print_signature(s);
            return fail_usage(self, "the kernel has no parameter '%s'", name);
        }
    }
    int status = match_outputs(self, r, s);
    for (size_t i = 0; status == EXIT_DONE && i < s->count; i++) {
        if (is_missing(r, s, &s->bindings[i])) {
            print_signature(s);
            print_command_to_fill_in(r, s);
            return fail_usage(self, "'%s' needs a value; fill in the command above",
                              s->bindings[i].parameter.name);
        }
    }
    return status;
}

/* Without -o, everything that the kernel can write is printed. */
static bool is_output(const request *r, const binding *b)
{
    return r->outputs.count ? b->output != NULL : b->parameter.is_written;
}

/* The array's shape, x first, in the parameter's elements. */
static qn_grid grid_of(const binding *b)
{
    if (is_image(b))
        return qn_image_grid(b->image);
    qn_shape shape = qn_shape_of(b->array);
    size_t size = qn_dtype_size(qn_dtype_of(b->array)), element = b->parameter.element_bytes;
    int64_t width = size && element > size ? (int64_t)(element / size) : 1;
    if (!shape.rank || shape.dims[shape.rank - 1] % width)
        return QN_GRID(qn_size(b->array) / width);
    shape.dims[shape.rank - 1] /= width;
    shape.rank -= width > 1 && shape.dims[shape.rank - 1] == 1;
    return qn_grid_for(qn_zeros(b->array.context, QN_U8, shape));
}

static int choose_grid(const command *self, const request *r, const invocation *s, qn_grid *grid)
{
    const binding *first = s->bindings, *end = first + s->count;
    if (r->outputs.count)
        first = find_binding(s, r->outputs.words[0], strcspn(r->outputs.words[0], "="));
    while (first < end && !is_output(r, first))
        first++;
    if (!r->global.rank && first == end)
        return fail_usage(self, "the kernel has no output to take the grid from; give --global");
    *grid = r->global.rank ? r->global : grid_of(first);
    if (r->local.rank)
        *grid = qn_grid_group(*grid, r->local);
    if (r->offset.rank)
        *grid = qn_grid_offset(*grid, r->offset);
    *grid = r->round_up ? qn_grid_round_up(*grid) : *grid;
    return EXIT_DONE;
}

/* Gives the wall time. A repeat writes to fresh copies of the inputs. */
static double launch(const invocation *s, qn_grid grid, bool is_repeat)
{
    qn_arg args[MOST_PARAMETERS];
    qn_scope scope = qn_scope_begin(s->ctx);
    for (size_t i = 0; i < s->count; i++) {
        const binding *b = &s->bindings[i];
        args[i] = is_repeat && is_pointer(b) && b->parameter.is_written
                      ? qn_arg_buffer(qn_buffer_from_array(b->before))
                      : b->argument;
    }
    qn_finish(s->ctx);
    double start = now_ms();
    qn_launch(s->kernel, grid, args, s->count);
    qn_finish(s->ctx);
    double time = now_ms() - start;
    qn_scope_end(scope);
    return time;
}

static void deliver(const request *r, invocation *s)
{
    size_t outputs = 0;
    for (size_t i = 0; i < s->count; i++)
        outputs += is_output(r, &s->bindings[i]);
    long bits = s->words.files.bits;
    for (const binding *b = s->bindings; b < s->bindings + s->count; b++) {
        if (!is_output(r, b))
            continue;
        qn_array result = is_image(b)    ? qn_image_to_array(b->image, QN_DEFAULT_DTYPE)
                          : b->is_packed ? unpack_structs(s, b)
                          : b->is_padded ? qn_slice(b->array, -1, 0, 3, 1)
                                         : b->array;
        s->words.files.bits = b->bits ? b->bits : bits;
        if (b->output)
            save_value(result, b->output, &s->words);
        const char *text = b->output ? NULL : qn_format(result, NULL);
        if (text && qn_error(s->ctx) == QN_OK)
            printf("%s%s%s\n", outputs > 1 ? b->parameter.name : "", outputs > 1 ? " =\n" : "",
                   text);
    }
}

static int execute(const command *self, const request *r, invocation *s)
{
    qn_grid grid = {0};
    int status = load_kernel(self, r, s);
    if (status != EXIT_DONE || (status = match_words(self, r, s)) != EXIT_DONE)
        return status;
    bind_values(s);
    make_default_images(s, r->global);
    if (qn_error(s->ctx) != QN_OK || (status = choose_grid(self, r, s, &grid)) != EXIT_DONE)
        return status;
    size_t runs = r->stats ? (size_t)r->repeat : 0;
    double *times = calloc(runs + 1, sizeof *times);
    if (!times)
        return fail("out of memory");
    /* The run whose results count is also the warm-up. */
    for (binding *b = s->bindings; runs && b < s->bindings + s->count; b++)
        if (is_pointer(b) && b->parameter.is_written)
            b->before = qn_copy(b->array);
    launch(s, grid, false);
    deliver(r, s);
    for (size_t i = 0; i < runs && qn_error(s->ctx) == QN_OK; i++)
        times[i] = launch(s, grid, true);
    if (runs && qn_finish(s->ctx) == QN_OK)
        print_stats(s->ctx, 1, median_of(times, runs));
    free(times);
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    request r = {.repeat = 1};
    invocation s = {0};
    const option options[] = {
        {"--output", "-o", .list = &r.outputs},
        {"--kernel", .text = &r.kernel},
        {"--global", .text = &r.global_text},
        {"--local", .text = &r.local_text},
        {"--offset", .text = &r.offset_text},
        {"--round-up", .flag = &r.round_up},
        {"--define", "-D", .list = &r.defines},
        {"--include-dir", "-I", .list = &r.folders},
        {"--build-options", .text = &r.build_options},
        {"--parameters", .text = &r.parameters},
        {"--device", .text = &r.device},
        {"--stats", .flag = &r.stats},
        {"--repeat", .count = &r.repeat},
        FILE_OPTIONS(&s.words),
    };
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc < 1)
        return fail_usage(self, "a file of OpenCL C is needed");
    if (r.repeat < 1)
        return fail_usage(self, "--repeat takes 1 or more");
    s.path = argv[0];
    if ((status = parse_sizes(self, "--global", r.global_text, &r.global)) == EXIT_DONE &&
        (status = parse_sizes(self, "--local", r.local_text, &r.local)) == EXIT_DONE &&
        (status = parse_sizes(self, "--offset", r.offset_text, &r.offset)) == EXIT_DONE &&
        (status = split_values(self, argc - 1, argv + 1, &s.words)) == EXIT_DONE) {
        s.ctx = qn_open(r.device);
        status = finish(s.ctx, execute(self, &r, &s));
    }
    free(s.bindings);
    free_values(&s.words);
    return status;
}

const command run_command = {
    "run", "Build and launch a kernel of your own",
    "Usage: quern run FILE.cl [PARAM=VALUE]... [-o PARAM=FILE]... [OPTION]...\n"
    "\n"
    "Launches a kernel with its arguments by name. With any missing, it prints the kernel's\n"
    "signature and a command to fill in. A formula may use the names before it.\n"
    "\n"
    "  a pointer or an image   a file or a formula; a written image defaults to the size of\n"
    "                          the first one read\n"
    "  a local pointer         a number of elements\n"
    "  a vector or a struct    a list of its numbers, such as 1,0,0.5\n"
    "  a sampler               words: nearest or linear; normalized; clamp_to_edge, clamp,\n"
    "                          repeat or mirrored_repeat\n"
    "\n"
    "  -o PARAM=FILE        save an output; without -o, all outputs are printed\n"
    "  --kernel NAME        needed if the file has several\n"
    "  --global X,Y,Z       the work-items; default: the first output's shape, x first\n"
    "  --local X,Y,Z        the group size\n"
    "  --offset X,Y,Z       the first work-item's index\n"
    "  --round-up           add work-items to fill the last groups\n"
    "  -D NAME[=VALUE]      define a macro\n"
    "  -I FOLDER            look for included files there too\n"
    "  --build-options TEXT more options for the compiler\n"
    "  --parameters TEXT    declare the parameters, where the driver does not tell them\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --stats              write launches, compiles, memory and time to standard error, as JSON\n"
    "  --repeat N           with --stats, take the median of N runs after a warm-up\n"
    "\n"
    "Examples:\n"
    "  quern run scale.cl v='arange(8)' factor=2.5 n=v.size\n"
    "  quern run add.cl a=a.npy b=b.npy sum='zeros_like(a)' -o sum=sum.npy --stats\n"
    "  quern run blur.cl src=photo.jpg sampler=linear,clamp -o dst=blurred.png\n"
    "\n" FILE_HELP,
    run};
