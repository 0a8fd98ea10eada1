/* quern run: builds a kernel, launches it with arguments by name, and prints or saves its outputs.
 */
#include "run.h"

#include <stdlib.h>
#include <string.h>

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
    s->info.size = sizeof s->info;
    if (qn_kernel_describe(s->kernel, &s->info) != QN_OK)
        return EXIT_FAILED;
    if (!s->info.parameters)
        return fail_usage(self,
                          "the driver does not tell the parameters of '%s'; give --parameters",
                          s->info.name);
    s->source = read_source(&s->memory, qn_program_source(program),
                            r->build_options ? r->build_options : "");
    s->bindings = calloc(s->info.parameter_count + 1, sizeof *s->bindings);
    if (!s->bindings)
        return fail("out of memory");
    for (; s->count < s->info.parameter_count; s->count++) {
        qn_parameter_info *parameter = &s->bindings[s->count].parameter;
        parameter->size = sizeof *parameter;
        qn_kernel_parameter(s->kernel, s->count, parameter);
    }
    return qn_error(s->ctx) == QN_OK ? EXIT_DONE : EXIT_FAILED;
}

/* Many kernels leave `const` off their inputs. An array inside a struct is a pointer that is not
 * followed, so structs count as they are declared. */
static void find_changed(invocation *s, const kernel_usage *usage)
{
    for (size_t i = 0; i < s->count; i++) {
        binding *b = &s->bindings[i];
        bool is_followed = usage->is_known && is_pointer(b) && b->parameter.width > 0;
        b->is_changed = b->parameter.is_written && (!is_followed || usage->written >> i & 1);
    }
}

/* Without -o, everything that the kernel may change is printed. */
static bool is_output(const request *r, const binding *b)
{
    return r->outputs.count ? b->output != NULL : b->is_changed;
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
        if (b->records && b->output && has_format(b->output, s->words.files.output_format, "npy")) {
            save_records(s, b);
            continue;
        }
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

/* Does all that comes before the launch. */
static int prepare(const command *self, request *r, invocation *s, qn_grid *grid)
{
    int status = load_kernel(self, r, s);
    if (status != EXIT_DONE)
        return status;
    const kernel_usage usage = study_kernel(s, r, false);
    find_changed(s, &usage);
    status = match_words(self, r, s);
    if (status == EXIT_DONE)
        status = settle_image_types(self, r, s, &usage);
    if (status == EXIT_DONE)
        bind_values(s);
    size_option *const sizes[] = {&r->global, &r->local, &r->offset};
    for (size_t i = 0; i < COUNT(sizes) && status == EXIT_DONE; i++)
        status = compute_sizes(self, s, sizes[i]);
    if (status == EXIT_DONE)
        status = make_default_images(self, s, r->global.sizes);
    if (status != EXIT_DONE || qn_error(s->ctx) != QN_OK)
        return status == EXIT_DONE ? EXIT_FAILED : status;
    report_images(s);
    return choose_grid(self, r, s, grid);
}

static int execute(const command *self, request *r, invocation *s)
{
    qn_grid grid = {0};
    int status = prepare(self, r, s, &grid);
    if (status != EXIT_DONE)
        return status;
    size_t runs = r->stats ? (size_t)r->repeat : 0;
    double *times = calloc(runs + 1, sizeof *times);
    if (!times)
        return fail("out of memory");
    /* The run whose results count is also the warm-up. */
    for (binding *b = s->bindings; runs && b < s->bindings + s->count; b++)
        if (is_pointer(b) && b->parameter.is_written)
            b->before = qn_copy(b->array);
    guard_kernel(s->info.name, grid);
    launch(s, grid, false);
    deliver(r, s);
    work_done work = {0};
    for (size_t i = 0; i < runs && qn_error(s->ctx) == QN_OK; i++) {
        work = work_since(s->ctx, (work_done){0});
        times[i] = launch(s, grid, true);
        work = work_since(s->ctx, work);
    }
    if (runs && qn_finish(s->ctx) == QN_OK)
        print_stats(s->ctx, (work_done){1, work.copies}, median_of(times, runs));
    free(times);
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    request r = {
        .global.name = "--global", .local.name = "--local", .offset.name = "--offset", .repeat = 1};
    invocation s = {0};
    const option options[] = {
        {"--output", "-o", .list = &r.outputs},
        {"--kernel", .text = &r.kernel},
        {"--global", .text = &r.global.text},
        {"--local", .text = &r.local.text},
        {"--offset", .text = &r.offset.text},
        {"--round-up", .flag = &r.round_up},
        {"--image-type", .list = &r.image_types},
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
    size_option *const sizes[] = {&r.global, &r.local, &r.offset};
    for (size_t i = 0; i < COUNT(sizes) && status == EXIT_DONE; i++)
        status = parse_sizes(self, sizes[i]);
    if (status == EXIT_DONE)
        status = split_values(self, argc - 1, argv + 1, &s.words);
    if (status == EXIT_DONE && start_guarded(&status)) {
        s.ctx = showing_builds(qn_open(r.device));
        status = finish(s.ctx, execute(self, &r, &s));
    }
    arena_free(&s.memory);
    free(s.bindings);
    free_values(&s.words);
    return status;
}

const command run_command = {
    "run", "Build and launch a kernel of your own",
    "Usage: quern run FILE.cl [PARAM=VALUE]... [-o PARAM=FILE]... [OPTION]...\n"
    "\n"
    "Launches a kernel with its arguments by name. If any is missing, it prints the kernel's\n"
    "signature and a command to fill in. A formula in a VALUE may use the other parameters'\n"
    "names. Each kind of parameter takes its own kind of VALUE:\n"
    "\n"
    "  a pointer or an image   a file or a formula; a written image defaults to the size of\n"
    "                          the first one read\n"
    "  a pointer to structs    a .npy file of records, or a row of numbers for each struct\n"
    "  a local pointer         a number of elements\n"
    "  a vector or a struct    a list of its numbers, such as 1,0,0.5\n"
    "  a sampler               words: nearest or linear; normalized; clamp_to_edge, clamp,\n"
    "                          repeat or mirrored_repeat\n"
    "\n"
    "  -o PARAM=FILE        save an output; without -o, all that the kernel writes is printed\n"
    "  --kernel NAME        needed if the file has several\n"
    "  --global X,Y,Z       the work-items, in numbers or formulas; by default those that cover\n"
    "                       the arrays, going by the kernel's indices\n"
    "  --local X,Y,Z        the group size\n"
    "  --offset X,Y,Z       the first work-item's index\n"
    "  --round-up           add work-items to fill the last groups\n"
    "  --image-type PARAM=TYPE   such as float32, unorm8 or uint16; by default one that suits the\n"
    "                       value and the kernel's calls\n"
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
