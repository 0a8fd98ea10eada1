/* The jobs of the tour. They check no error themselves, as users' code need not. */
#include "tour.h"

#include <stdio.h>
#include <string.h>

static qn_array matrix(qn_context *ctx)
{
    static const float VALUES[] = {9, 1, 0, 2, 1, 8, 3, 0, 0, 3, 7, 1, 2, 0, 1, 6};
    return qn_from_host(ctx, QN_F32, QN_SHAPE(4, 4), VALUES, sizeof VALUES);
}

static qn_array vector(qn_context *ctx)
{
    static const float VALUES[] = {3, -1, 4, 3};
    return qn_from_host(ctx, QN_F32, QN_SHAPE(4), VALUES, sizeof VALUES);
}

static qn_array indices(qn_context *ctx)
{
    static const int32_t VALUES[] = {2, 0, 3, 0};
    return qn_from_host(ctx, QN_I32, QN_SHAPE(4), VALUES, sizeof VALUES);
}

qn_array run_stop(const stop *job, qn_context *ctx, const char *folder)
{
    if (job->function)
        return job->function(ctx, folder);
    qn_array m = matrix(ctx), v = vector(ctx), i = indices(ctx);
    return QN_EXPR(job->formula, m, v, i);
}

typedef struct path {
    char text[512];
} path;

static path path_in(const char *folder, const char *name)
{
    path out;
    snprintf(out.text, sizeof out.text, "%s/%s", folder, name);
    return out;
}

static qn_array writes(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_array m = matrix(ctx), before = qn_negative(m);
    qn_assign(QN_EXPR("m[1]", m), vector(ctx));
    qn_assign(m, qn_transpose(m));
    float *elements = qn_map(m, QN_MAP_READ | QN_MAP_WRITE);
    if (elements)
        elements[0] += 1;
    qn_unmap(m);
    qn_scope scope = qn_scope_begin(ctx);
    qn_array both[] = {qn_add(m, before), qn_multiply(m, before)};
    qn_eval_all(both, 2);
    return qn_scope_return(scope, qn_subtract(qn_keep(both[0]), both[1]));
}

static qn_array texts(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_explain_begin(ctx);
    size_t length = strlen(qn_format(qn_negative(matrix(ctx)), NULL));
    length += strlen(qn_explain_end(ctx));
    return qn_scalar(ctx, (double)length);
}

static void ignore_error(qn_status status, const char *message, void *user)
{
    (void)status, (void)message, (void)user;
}

static qn_array shares(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_eval(qn_negative(vector(ctx))); /* so that the program outlives the other context */
    qn_context *other = qn_open_sibling(ctx);
    qn_error_observe(other, ignore_error, NULL);
    qn_array shared = qn_share(qn_negative(vector(other)), ctx);
    if (qn_error(other))
        qn_error_raise(ctx, qn_error(other), qn_error_message(other));
    qn_close(other);
    return shared;
}

static qn_array scatters(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_array v = vector(ctx);
    qn_add_at(v, indices(ctx), vector(ctx));
    return v;
}

static qn_array solvers(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_solve_options options = {sizeof options, QN_METHOD_CG, .max_iterations = 2};
    return qn_solve(qn_tosparse(matrix(ctx)), vector(ctx), &options, NULL);
}

static qn_array preconditioners(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_array a = QN_EXPR("diags([-1, 2, -1], [-1, 0, 1], shape=(130, 130), dtype=float32)", ctx);
    qn_array r = qn_ones(ctx, QN_F32, QN_SHAPE(130));
    for (qn_solve_flags kind = QN_PRECONDITION_MULTIGRID; kind <= QN_PRECONDITION_IC; kind *= 2)
        r = qn_preconditioner_apply(qn_preconditioner_create(a, kind, NULL), r);
    return qn_slice(r, 0, 0, 8, 1);
}

static qn_array scans_by_template(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_scan_template scan = {sizeof scan, .combine = "a + 2 * b - b", .identity = "0"};
    return qn_scan_with(&scan, (const char *[]){"v"}, (qn_array[]){vector(ctx)}, 1, 0, NULL);
}

static qn_array own_kernel(qn_context *ctx, const char *folder)
{
    (void)folder;
    static const char SOURCE[] =
        "typedef struct { float scale; int shift; } map;\n"
        "kernel void apply(global float *v, map by, float2 more, local float *room) {\n"
        "    v[get_global_id(0)] = v[get_global_id(0)] * by.scale + by.shift + more.y;\n"
        "}\n";
    struct {
        float scale;
        int32_t shift;
    } by = {2, 1};
    qn_array m = matrix(ctx);
    QN_LAUNCH(qn_kernel_from_source(ctx, SOURCE, "apply"), QN_GRID(4), qn_diagonal(m), QN_BYTES(by),
              QN_VECTOR(0, 1), qn_arg_local(4));
    return m;
}

static qn_array own_build(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_parameter_info info = {sizeof info};
    qn_kernel_parameter(
        qn_kernel_from_source(ctx, "typedef float4 four; kernel void k(global four *v) {}", "k"), 0,
        &info);
    return qn_scalar(ctx, (double)info.element_bytes);
}

static qn_array own_structs(qn_context *ctx, const char *folder)
{
    (void)folder;
    typedef struct {
        float low, high;
    } pair;
    const qn_field fields[] = {QN_FIELD(pair, low, "float"), QN_FIELD(pair, high, "float")};
    qn_struct type = qn_struct_create(ctx, "pair", sizeof(pair), fields, 2);
    const char *define = "SIDE=high";
    qn_program_options program = {sizeof program, NULL, "-I .", &define, 1, .structs = &type, 1};
    qn_template_options options = {sizeof options, .preamble = "#include <quern/real.h>",
                                   .program = &program};
    qn_kernel sum =
        qn_kernel_reduction(ctx, "const pair *p", "float", "0", "p[i].SIDE", "a + b", &options);
    return QN_REDUCE(sum, qn_buffer_of_structs(type, (const pair[]){{1, 2}, {3, 4}}, 2));
}

static qn_array images(qn_context *ctx, const char *folder)
{
    (void)folder;
    static const float ROWS[20] = {1, 2, 3, 4, 5, 6};
    qn_image image = qn_image_from_array(
        matrix(ctx), &(qn_image_options){sizeof(qn_image_options), .multiple = 8});
    qn_image_write(image, ROWS, sizeof ROWS, 5 * sizeof(float));
    qn_sampler_create(ctx, 0);
    return qn_image_to_array(image, QN_F32);
}

static qn_array raw_buffers(qn_context *ctx, const char *folder)
{
    (void)folder;
    static const float ONE = 1;
    qn_profile_begin(ctx);
    qn_event event = qn_event_begin(ctx);
    qn_buffer buffer = qn_buffer_from_array(vector(ctx));
    qn_buffer_fill(buffer, 0, 4, &ONE, sizeof ONE);
    qn_event_wait(qn_buffer_write_async(buffer, 4, &ONE, sizeof ONE));
    qn_buffer_map(buffer, 0, 4, QN_MAP_READ);
    qn_buffer_unmap(buffer);
    qn_event_ms(qn_event_end(event));
    qn_profile_end(ctx);
    return qn_buffer_to_array(buffer, QN_F32, QN_SHAPE(4));
}

static qn_array templates(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_array v = vector(ctx);
    QN_APPLY(qn_kernel_elementwise(ctx, "float *v, float a", "v[i] *= a", NULL), v, 2);
    return QN_REDUCE(
        qn_kernel_reduction(ctx, "const float *v", "float", "0", "v[i]", "a + b", NULL), v);
}

static qn_array shared_memory(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_svm memory = qn_svm_create(ctx, sizeof(float), 0);
    float *element = qn_svm_map(memory, QN_MAP_WRITE);
    if (element)
        *element = 1;
    qn_svm_unmap(memory);
    return qn_scalar_bool(ctx, element != NULL);
}

static qn_array through_file(qn_array a, const char *folder, const char *name, uint32_t flags)
{
    qn_save_options saving = {sizeof saving, flags};
    qn_load_options loading = {sizeof loading, QN_LOAD_NARROW};
    qn_save_with(a, path_in(folder, name).text, &saving);
    return qn_load_with(a.context, path_in(folder, name).text, &loading);
}

static qn_array numpy_files(qn_context *ctx, const char *folder)
{
    return through_file(through_file(matrix(ctx), folder, "a.npy", 0), folder, "a.npz",
                        QN_SAVE_COMPRESSED);
}

static qn_array tables(qn_context *ctx, const char *folder)
{
    qn_array columns[] = {vector(ctx), indices(ctx)};
    qn_save_all(columns, (const char *[]){"größe", "i"}, 2, path_in(folder, "t.csv").text,
                &(qn_save_options){sizeof(qn_save_options), .decimal = ","});
    const char *const *names = qn_file_parts(ctx, path_in(folder, "t.csv").text, NULL);
    qn_load_options options = {sizeof options, QN_LOAD_NARROW};
    qn_array both = qn_load_with(ctx, path_in(folder, "t.csv:I,GRÖßE").text, &options);
    return names[0] && names[1] ? both : vector(ctx);
}

static qn_array sparse_files(qn_context *ctx, const char *folder)
{
    qn_array sparse = through_file(qn_tosparse(matrix(ctx)), folder, "a.mtx", 0);
    sparse = through_file(sparse, folder, "a.mtx.gz", 0);
    return qn_sparse_values(through_file(sparse, folder, "sparse.npz", 0));
}

static qn_array pictures(qn_context *ctx, const char *folder)
{
    qn_array pixels = qn_astype(matrix(ctx), QN_U8);
    static const char *const NAMES[] = {"a.png", "a.tif", "a.bmp", "a.pgm", "a.jpg"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        pixels = through_file(pixels, folder, NAMES[i], 0);
    return pixels;
}

/* The file has a fully connected layer of int8 with random weights, and a RELU. */
static qn_array model(qn_context *ctx, const char *folder)
{
    (void)folder;
    qn_array input = qn_astype(matrix(ctx), QN_I8), output;
    qn_model_run(qn_model_load(ctx, TOUR_DIR "/layer.tflite"), &input, 1, &output, 1);
    return output;
}

/* A stencil, a row pass and a test for the end, as `user` chooses. */
static void step(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    (void)ctx;
    const char *const *formulas = user;
    qn_array u = inputs[0];
    for (int i = 0; formulas[i]; i++)
        outputs[i] = QN_EXPR(formulas[i], u);
}

static qn_array routines(qn_context *ctx, const char *folder)
{
    (void)folder;
    static const char *stencil[] = {"(roll(u, 1, 0) + roll(u, -1, 1)) / 2", NULL};
    static const char *shrink[] = {"u / 2 - mean(u, axis=0) / 4", "max(u) < 0.01", NULL};
    qn_array state[2] = {matrix(ctx)};
    qn_routine smooth = qn_compile(ctx, step, 1, 1, stencil);
    qn_routine_run(smooth, state, state);
    qn_routine_repeat(smooth, 20, state, state);
    qn_routine_until(qn_compile(ctx, step, 1, 2, shrink), 40, state, state, NULL);
    return state[0];
}

static void count_property(const qn_property *property, void *count)
{
    *(int *)count += property->kind != QN_PROPERTY_FAILED;
}

/* A property that cannot be read is a result here, so only a crash or a leak can show. */
static qn_array properties(qn_context *ctx, const char *folder)
{
    (void)folder;
    int count = 0;
    qn_device_properties(0, NULL, count_property, &count);
    qn_platform_properties(0, NULL, count_property, &count);
    return vector(ctx);
}

/* clang-format off */
const stop STOPS[] = {
    {"open", "-v", .start = OPENED_AFRESH},
    {"formulas", "r = 2 * m.T[::-1] + sin(v) * array([1, 2, 3, 4], dtype=float32); where(r > 9, r, v**2)"},
    {"masked writes", "k = v > 1; t = v[k] * 2; v[k] = t; m[1, i[:2]] += 1; v + m[i[0]] + sum(t)"},
    {"loops", "for j in range(3): v[v > 1] += j; t = v * 2\nwhile max(v) > 2: v = v / 2\nv + t"},
    {"shapes", "concatenate([m.reshape(2, 8).T.ravel(), arange(3, dtype=float32)])"},
    {"reductions", "var(m, axis=0) + sum(m)"},
    {"row passes", "p = exp(m - max(m, axis=1, keepdims=True)); p / sum(p, axis=1, keepdims=True)"},
    {"nested reductions", "argmin(sum((m[:, None] - m.T[None])**2, axis=2), axis=1)"},
    {"routines", .function = routines},
    {"writes", .function = writes},
    {"texts", .function = texts},
    {"shares", .function = shares},
    {"scans", "cumsum(m, axis=1)"},
    {"scan-template", .function = scans_by_template},
    {"sorting", "argsort(v) + sort(v)"},
    {"selection", "extract(v > 0, v)"},
    {"groups", "unique(v)"},
    {"indexing", "take(m, i, axis=1)"},
    {"rearranging", "roll(v, 1)"},
    {"splits", "p = split(m, [1]); block([[p[1]], [insert(v[1:], 1, 0)]]) + broadcast_arrays(v, m)[0]"},
    {"bit views", "unravel_index(i.view(uint32), (2, 2))[0] + logsumexp(v, b=v, return_sign=True)[0]"},
    {"scatters", .function = scatters},
    {"histograms", "bincount(i)"},
    {"special", "erfinv(v / 5)"},
    {"random", "normal(5, dtype=float32, seed=1)"},
    {"products", "m @ m @ v + norm(v)"},
    {"factorisations", "solve(m @ m.T + eye(4, dtype=float32), v)"},
    {"contractions", "einsum('ij,jk,k', m, m, v)"},
    {"fft", "abs(rfft(v))"},
    {"clblast", "tile(m, (2, 2))[:, 1:] @ tile(m, (2, 2))[1:]", .library = "CLBlast"},
    {"convolution", "convolve(v, v)"},
    {"neural", "p = max_pool2d(conv2d(m[..., None], v.reshape(2, 2, 1, 1)), 2, 1); non_max_suppression(m, p.ravel(), 2)"},
    {"sparse", "s = csr_array(m); (s + s.T) @ v"},
    {"sparse-parts", "s = csr_array(m); tril(s @ s)[1:].data"},
    {"solvers", .function = solvers},
    {"gradients", "grad(sum(sin(v) * v[::-1]), v)"},
    {"preconditioners", .function = preconditioners},
    {"own-kernel", .function = own_kernel},
    {"own-build", .function = own_build, .start = BUILT_AFRESH},
    {"own-structs", .function = own_structs},
    {"images", .function = images},
    {"raw-buffers", .function = raw_buffers},
    {"templates", .function = templates},
    {"shared-memory", .function = shared_memory},
    {"numpy-files", .function = numpy_files},
    {"tables", .function = tables},
    {"sparse-files", .function = sparse_files},
    {"pictures", .function = pictures},
    {"model", .function = model},
    {"properties", .function = properties},
};
/* clang-format on */
const size_t STOP_COUNT = sizeof STOPS / sizeof STOPS[0];
