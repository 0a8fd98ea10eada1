/* Makes the images of `quern run`, in the types that the kernel's own calls on each one need. */
#include "run.h"

#include <string.h>

static pixel_calls calls_for(qn_pixel_type type)
{
    if (type >= QN_PIXEL_UINT8 && type <= QN_PIXEL_UINT32)
        return UINT_CALLS;
    return type >= QN_PIXEL_INT8 && type <= QN_PIXEL_INT32 ? INT_CALLS : FLOAT_CALLS;
}

static int read_image_type(const command *self, const invocation *s, const char *word)
{
    size_t length = strcspn(word, "=");
    binding *b = word[length] ? find_binding(s, word, length) : NULL;
    if (!b || !is_image(b))
        return fail_usage(self, "--image-type takes PARAM=TYPE for an image, not '%s'", word);
    for (qn_pixel_type type = QN_PIXEL_UNORM8; type <= QN_PIXEL_INT32; type++) {
        if (strcmp(word + length + 1, qn_pixel_type_name(type)) == 0) {
            b->pixel_type = type;
            return EXIT_DONE;
        }
    }
    return fail_usage(self,
                      "an image's type is unorm8, unorm16, snorm8, snorm16, float16, float32, or "
                      "uint or int with 8, 16 or 32, not '%s'",
                      word + length + 1);
}

int settle_image_types(const command *self, const request *r, invocation *s,
                       const kernel_usage *usage)
{
    for (int i = 0; i < r->image_types.count; i++)
        if (read_image_type(self, s, r->image_types.words[i]) != EXIT_DONE)
            return EXIT_USAGE;
    for (size_t i = 0; i < s->count; i++) {
        binding *b = &s->bindings[i];
        if (!is_image(b))
            continue;
        const char *name = b->parameter.name;
        uint32_t calls = usage->is_known ? usage->pixel_calls[i] : 0;
        if (b->pixel_type && calls && !(calls & calls_for(b->pixel_type)))
            return fail_usage(self, "the calls of '%s' on '%s' are undefined for the type %s",
                              s->info.name, name, qn_pixel_type_name(b->pixel_type));
        if (!b->pixel_type && (!usage->is_known || __builtin_popcount(calls) > 1))
            return fail_usage(self,
                              "it is not clear whether '%s' holds floats or integers; give "
                              "--image-type %s=TYPE, such as float32, unorm8 or uint8",
                              name, name);
        b->pixel_calls = b->pixel_type ? calls_for(b->pixel_type) : calls ? calls : FLOAT_CALLS;
    }
    return EXIT_DONE;
}

static qn_pixel_type pixel_type_for(const binding *b, qn_dtype dtype)
{
    if (b->pixel_type)
        return b->pixel_type;
    if (b->pixel_calls == INT_CALLS)
        return QN_PIXEL_INT32;
    bool is_whole = b->pixel_calls == UINT_CALLS;
    if (dtype == QN_U8)
        return is_whole ? QN_PIXEL_UINT8 : QN_PIXEL_UNORM8;
    if (dtype == QN_U16)
        return is_whole ? QN_PIXEL_UINT16 : QN_PIXEL_UNORM16;
    return is_whole ? QN_PIXEL_UINT32 : QN_PIXEL_FLOAT32;
}

static int rank_of(const binding *b)
{
    return b->parameter.kind == QN_PARAMETER_IMAGE_3D ? 3 : 2;
}

/* What a kernel reads is always RGBA, and what it writes keeps the channels that it was given. */
void bind_image(const invocation *s, binding *b)
{
    qn_image_options options = {.size = sizeof options,
                                .type = pixel_type_for(b, qn_dtype_of(b->array)),
                                .channels = b->parameter.is_written ? 0 : 4,
                                .rank = rank_of(b)};
    qn_array pixels = b->array;
    /* An image of integers would round and saturate what it cannot hold. */
    if (b->text && b->pixel_calls != FLOAT_CALLS)
        pixels = convert_to(s, b, pixels, qn_dtype_from_name(qn_pixel_type_name(options.type)));
    b->image = qn_image_from_array(pixels, &options);
    b->argument = qn_arg_image(b->image);
}

int make_default_images(const command *self, invocation *s, qn_grid extent)
{
    const binding *first = s->bindings, *end = s->bindings + s->count;
    while (first < end && (!is_image(first) || first->parameter.is_written))
        first++;
    qn_dtype dtype = first < end ? qn_dtype_of(first->array) : QN_U8;
    extent = first < end ? qn_image_grid(first->image) : extent;
    for (binding *b = s->bindings; b < end && qn_error(s->ctx) == QN_OK; b++) {
        if (!is_image(b) || b->text)
            continue;
        if (extent.rank < 2)
            return fail_usage(self,
                              "'%s' needs a value, or a --global of X,Y to take its size from",
                              b->parameter.name);
        int rank = rank_of(b);
        qn_shape shape = {rank + 1};
        for (int i = 0; i < rank; i++)
            shape.dims[rank - 1 - i] = i < extent.rank ? extent.items[i] : 1;
        shape.dims[rank] = 4;
        b->array = qn_zeros(s->ctx, b->pixel_calls == FLOAT_CALLS ? QN_F32 : dtype, shape);
        bind_image(s, b);
        if (dtype == QN_U16 && !s->words.files.bits && b->output && strcasestr(b->output, ".png"))
            b->bits = 16;
    }
    return EXIT_DONE;
}

void report_images(const invocation *s)
{
    for (const binding *b = s->bindings; b < s->bindings + s->count; b++) {
        qn_image_info info = {.size = sizeof info};
        if (!is_image(b) || b->pixel_type || qn_image_describe(b->image, &info) != QN_OK)
            continue;
        const int64_t extent[] = {info.width, info.height, info.depth};
        tell("'%s' is an image of %s in %s; --image-type %s=TYPE sets another type",
             b->parameter.name, show_sizes(extent, info.rank).text, qn_pixel_type_name(info.type),
             b->parameter.name);
    }
}
