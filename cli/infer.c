/* quern infer: runs a TensorFlow Lite model on a picture, a video or arrays. */
#include "infer.h"

#include "values.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void infer_raise(qn_context *ctx, qn_status status, const char *format, ...)
{
    char message[2048];
    va_list words;
    va_start(words, format);
    vsnprintf(message, sizeof message, format, words);
    va_end(words);
    qn_error_raise(ctx, status, message);
}

const void *load_plugin(qn_context *ctx, const char *name, const char *packages)
{
    if (qn_error(ctx) != QN_OK)
        return NULL;
    /* The text of the version lies in the library, so its address tells the library's file. */
    Dl_info library;
    const char *file = dladdr(qn_version(), &library) ? library.dli_fname : "";
    const char *slash = strrchr(file, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/quern/%s.so", slash ? (int)(slash - file) : 0, file, name);
    void *plugin = dlopen(path, RTLD_NOW);
    const void *table = plugin ? dlsym(plugin, "quern_plugin") : NULL;
    if (!table)
        infer_raise(ctx, QN_ERROR_UNSUPPORTED,
                    "this build of Quern has no %s; install %s, and build again (%s)", name,
                    packages, dlerror());
    return table;
}

/* Whether the path names a file of arrays, or a member of one. */
static bool holds_arrays(const char *path)
{
    return has_format(path, NULL, "npy") || has_format(path, NULL, "npz") ||
           strcasestr(path, ".npz:");
}

static void open_model(inference *self)
{
    self->model = qn_model_load(self->ctx, self->request->model);
    self->input_count = qn_model_input_count(self->model);
    self->output_count = qn_model_output_count(self->model);
    for (size_t i = 0; i < self->input_count; i++) {
        self->inputs[i].size = sizeof self->inputs[i];
        qn_model_input_info(self->model, i, &self->inputs[i]);
    }
    for (size_t i = 0; i < self->output_count; i++) {
        self->outputs[i].size = sizeof self->outputs[i];
        qn_model_output_info(self->model, i, &self->outputs[i]);
    }
    if (qn_error(self->ctx) != QN_OK)
        return;
    recognise_task(self);
    const char *output = self->request->output;
    if (output && holds_arrays(output))
        return;
    read_labels(self);
    if (self->task == TASK_SEGMENT && self->class_count && !self->labels)
        tell("taking the output as each pixel's scores for %lld classes; -o FILE.npz saves it as "
             "it is",
             (long long)self->class_count);
}

/* An archive's members are input0, input1 and so on, or for a single input also `input`. */
static qn_array load_array(const inference *self, size_t number)
{
    const char *path = self->request->input;
    qn_load_options options = {sizeof options, QN_LOAD_NARROW};
    char member[32];
    snprintf(member, sizeof member, "input%zu", number);
    const char *const *parts =
        has_format(path, NULL, "npz") ? qn_file_parts(self->ctx, path, NULL) : NULL;
    for (; parts && *parts; parts++)
        if (strcmp(*parts, member) == 0 || (self->input_count == 1 && strcmp(*parts, "input") == 0))
            options.part = *parts;
    if (self->input_count > 1 && !options.part)
        infer_raise(self->ctx, QN_ERROR_ARGUMENT,
                    "the model has %zu inputs, so it needs a .npz file with the member %s",
                    self->input_count, member);
    return qn_load_with(self->ctx, path, &options);
}

static void run_once(inference *self, const qn_array *inputs, bool is_picture)
{
    if (is_picture)
        run_on_picture(self, inputs[0]);
    else
        qn_model_run(self->model, inputs, self->input_count, self->results, self->output_count);
    qn_finish(self->ctx);
}

static void save_results(const inference *self, const char *path)
{
    char numbered[MOST_PORTS][32];
    const char *names[MOST_PORTS];
    for (size_t i = 0; i < self->output_count; i++) {
        snprintf(numbered[i], sizeof numbered[i], "output%zu", i);
        names[i] = numbered[i];
    }
    if (has_format(path, NULL, "npz"))
        qn_save_all(self->results, names, self->output_count, path, NULL);
    else if (self->output_count == 1)
        qn_save(self->results[0], path);
    else
        infer_raise(self->ctx, QN_ERROR_ARGUMENT,
                    "the model has %zu outputs, so save them in a .npz file", self->output_count);
}

static void save_drawing(const inference *self, qn_array rgb, const char *path)
{
    qn_shape shape = qn_shape_of(rgb);
    size_t bytes = (size_t)qn_size(rgb);
    picture canvas = {(int)shape.dims[1], (int)shape.dims[0], allocate_or_exit(bytes + 1)};
    qn_to_host(rgb, QN_U8, canvas.pixels, bytes);
    draw_findings(self, &canvas);
    qn_save(qn_from_host(self->ctx, QN_U8, shape, canvas.pixels, bytes), path);
    free(canvas.pixels);
}

static void report(inference *self, qn_array rgb)
{
    const infer_request *request = self->request;
    bool saves_arrays = request->output && holds_arrays(request->output);
    if (saves_arrays)
        save_results(self, request->output);
    if (saves_arrays && !request->json)
        return;
    gather_findings(self);
    if (request->output && !saves_arrays)
        save_drawing(self, rgb, request->output);
    json_t *object = json_object();
    if (request->json && qn_error(self->ctx) == QN_OK)
        add_findings(self, object);
    if (request->json && qn_error(self->ctx) == QN_OK)
        print_json(stdout, json_incref(object), JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    else if (qn_error(self->ctx) == QN_OK)
        print_findings(self);
    json_decref(object);
}

static void infer_once(inference *self)
{
    const infer_request *request = self->request;
    qn_context *ctx = self->ctx;
    bool is_picture = !holds_arrays(request->input);
    qn_array inputs[MOST_PORTS] = {{0}};
    if (is_picture) {
        const qn_load_options upright = {sizeof upright, QN_LOAD_UPRIGHT};
        inputs[0] = as_rgb(qn_load_with(ctx, request->input, &upright));
        prepare_for_pictures(self);
    }
    for (size_t i = 0; !is_picture && i < self->input_count; i++)
        inputs[i] = load_array(self, i);

    /* The first run compiles, and is not timed. */
    size_t runs = request->stats ? (size_t)request->repeat : 0;
    double *times = allocate_or_exit((runs + 1) * sizeof *times);
    work_done work = {0};
    qn_scope scope = qn_scope_begin(ctx);
    for (size_t i = 0; i <= runs && qn_error(ctx) == QN_OK; i++) {
        qn_scope_reset(scope);
        work = work_since(ctx, (work_done){0});
        double start = now_ms();
        run_once(self, inputs, is_picture);
        times[i] = now_ms() - start;
        work = work_since(ctx, work);
    }
    if (qn_error(ctx) == QN_OK)
        report(self, inputs[0]);
    if (request->stats && qn_error(ctx) == QN_OK)
        print_stats(ctx, work, median_of(times + 1, runs));
    free(times);
}

static bool is_video(const infer_request *request)
{
    return request->video_format || !(holds_arrays(request->input) || qn_can_load(request->input));
}

static int infer(const infer_request *request)
{
    inference *self = allocate_or_exit(sizeof *self);
    memset(self, 0, sizeof *self);
    self->request = request;
    qn_context *ctx = self->ctx = engine_open(request->device);
    open_model(self);
    if (qn_error(ctx) == QN_OK)
        (is_video(request) ? infer_video : infer_once)(self);
    free_findings(self);
    free_labels(self);
    free(self);
    return finish(ctx, EXIT_DONE);
}

/* Up to `room` finite numbers with commas between them. Gives their count, or -1. */
static int parse_numbers(const char *text, float *numbers, int room)
{
    if (!text)
        return 0;
    for (int count = 0; count < room; text++) {
        char *end;
        numbers[count] = strtof(text, &end);
        if (end == text || !isfinite(numbers[count++]) || (*end && *end != ','))
            return -1;
        if (!*end)
            return count;
        text = end;
    }
    return -1;
}

/* What is wrong with the combination of flags, or NULL. */
static const char *find_misuse(const infer_request *r)
{
    bool has_arrays = holds_arrays(r->input), saves_arrays = r->output && holds_arrays(r->output);
    if (r->mean_count < 0 || r->std_count < 0)
        return "--mean and --std take a number, or one for each channel, as in 123.7,116.3,103.5";
    for (int i = 0; i < r->std_count; i++)
        if (r->std[i] == 0)
            return "--std cannot be 0";
    if (!r->top || !r->frames)
        return "--top and --frames take 1 or more";
    if (r->repeat < 1 || r->repeat > 1000000)
        return "--repeat takes 1 to 1000000";
    if (has_arrays && (r->mean_count || r->std_count))
        return "an array goes in as it is, so --mean and --std are only for pictures and videos";
    if (has_arrays && r->output && !saves_arrays)
        return "an array is no picture to draw on; -o takes a .npz or .npy file";
    if (is_video(r) && (saves_arrays || r->stats))
        return "--stats and an output of arrays are for a single picture, not for a video";
    if (!is_video(r) && (r->live || r->frames > 0))
        return "--live and --frames are for videos and cameras";
    return NULL;
}

static int run(const command *self, int argc, char **argv)
{
    infer_request r = {.top = -1, .frames = -1, .repeat = 1};
    const char *mean = NULL, *std = NULL, *threshold = "0.5";
    const option options[] = {
        {"--output", "-o", .text = &r.output},
        {"--labels", .text = &r.labels},
        {"--top", .count = &r.top},
        {"--threshold", .text = &threshold},
        {"--json", .flag = &r.json},
        {"--mean", .text = &mean},
        {"--std", .text = &std},
        {"--live", .flag = &r.live},
        {"--frames", .count = &r.frames},
        {"--video-format", .text = &r.video_format},
        {"--device", .text = &r.device},
        {"--stats", .flag = &r.stats},
        {"--repeat", .count = &r.repeat},
    };
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc != 2)
        return fail_usage(self, "a model and one input are needed");
    r.model = argv[0];
    r.input = argv[1];
    r.mean_count = parse_numbers(mean, r.mean, MOST_CHANNELS);
    r.std_count = parse_numbers(std, r.std, MOST_CHANNELS);
    float least;
    if (parse_numbers(threshold, &least, 1) != 1)
        return fail_usage(self, "--threshold takes a number");
    r.threshold = least;
    const char *misuse = find_misuse(&r);
    return misuse ? fail_usage(self, "%s", misuse) : infer(&r);
}

const command infer_command = {
    "infer", "Run a TensorFlow Lite model on a picture, a video or a camera",
    "Usage: quern infer MODEL.tflite INPUT [OPTION]...\n"
    "\n"
    "Runs a TensorFlow Lite model. Depending on the model, it prints the best classes, the boxes\n"
    "found, or each class's share of the picture. A picture is turned upright, stretched to the\n"
    "model's size, and normalised as the model's metadata says. A .npy file goes in as it is, and\n"
    "so do the members input0, input1, ... of a .npz. Any other INPUT is a video, a camera such\n"
    "as /dev/video0, or a stream's address, and gives a line of JSON for each frame.\n"
    "\n"
    "  -o, --output FILE    draw on the picture or the video; a .npz file gets the raw outputs\n"
    "                       instead, as output0, output1, ...\n"
    "  --labels FILE        the classes' names, one a line (default: those inside the model)\n"
    "  --top N              show at most N (default: 5 classes, and all boxes and shares)\n"
    "  --threshold X        the least score of a box (default 0.5)\n"
    "  --json               print JSON\n"
    "  --mean M, --std S    give the model (pixel - M) / S, of pixels from 0 to 255; each is one\n"
    "                       number, or three with commas\n"
    "  --frames N           stop after N frames\n"
    "  --live               treat a video as a camera: play it at its own pace, and drop late "
    "frames\n"
    "  --video-format NAME  FFmpeg's name for the input's format or kind of device\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --stats              write launches, compiles, memory and time to standard error, as JSON\n"
    "  --repeat N           with --stats, take the median of N runs after a warm-up\n"
    "\n"
    "Examples:\n"
    "  quern infer mobilenet_v2_1.0_224_inat_bird_quant.tflite parrot.jpg\n"
    "  quern infer ssd.tflite street.jpg --labels coco_labels.txt -o boxes.png\n"
    "  quern infer ssd.tflite /dev/video0 -o seen.mp4 > seen.jsonl\n",
    run};
