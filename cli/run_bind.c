/* Turns the PARAM=VALUE words of `quern run` into a kernel's arguments. */
#include "run.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

binding *find_binding(const invocation *s, const char *name, size_t length)
{
    for (size_t i = 0; i < s->count; i++) {
        const char *own = s->bindings[i].parameter.name;
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return &s->bindings[i];
    }
    return NULL;
}

void refuse_binding(const invocation *s, const binding *b, qn_status status, const char *format,
                    ...)
{
    char message[1024];
    int used = snprintf(message, sizeof message, "'%.300s' ", b->parameter.declaration);
    va_list items;
    va_start(items, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, items);
    va_end(items);
    qn_error_raise(s->ctx, status, message);
}

static void bind_sampler(const invocation *s, binding *b)
{
    static const struct {
        const char *word;
        uint32_t flags;
    } WORDS[] = {{"nearest", 0},
                 {"linear", QN_SAMPLER_LINEAR},
                 {"normalized", QN_SAMPLER_NORMALIZED},
                 {"unnormalized", 0},
                 {"clamp", QN_SAMPLER_CLAMP},
                 {"clamp_to_edge", 0},
                 {"edge", 0},
                 {"none", 0},
                 {"repeat", QN_SAMPLER_REPEAT},
                 {"mirrored_repeat", QN_SAMPLER_MIRRORED_REPEAT},
                 {"mirror", QN_SAMPLER_MIRRORED_REPEAT}};
    uint32_t flags = 0;
    for (const char *at = b->text; *(at += strspn(at, ", "));) {
        size_t length = strcspn(at, ", "), i = 0;
        while (i < COUNT(WORDS) &&
               (strlen(WORDS[i].word) != length || memcmp(WORDS[i].word, at, length) != 0))
            i++;
        if (i == COUNT(WORDS)) {
            refuse_binding(s, b, QN_ERROR_ARGUMENT,
                           "takes nearest or linear, normalized, and one of clamp_to_edge, clamp, "
                           "repeat and mirrored_repeat, not '%.*s'",
                           (int)length, at);
            return;
        }
        flags |= WORDS[i].flags;
        at += length;
    }
    b->argument = qn_arg_sampler(qn_sampler_create(s->ctx, flags));
}

/* Takes a list of plain numbers, however it is bracketed, so that a struct's may nest. */
static bool bind_numbers(binding *b)
{
    size_t count = 0;
    for (const char *at = b->text; *(at += strspn(at, "[](){}, ")); count++) {
        char *end;
        double number = strtod(at, &end);
        bool may_round = fabs(number) >= 0x1p53 && strcspn(at, ".eE") >= (size_t)(end - at);
        char next = end[strspn(end, " ")];
        if (end == at || may_round || count == MOST_NUMBERS || (next && !strchr("]),}", next)))
            return false;
        b->numbers[count] = number;
        at = end;
    }
    b->argument = qn_arg_vector(b->numbers, count);
    return true;
}

static bool has_bare_comma(const char *text)
{
    int depth = 0;
    for (; *text && (depth || *text != ','); text++)
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return *text;
}

/* A list may leave its brackets off. */
static qn_array read_list(invocation *s, const char *text, size_t known)
{
    size_t room = strlen(text) + 3;
    char *bracketed = has_bare_comma(text) && !qn_can_load(text) ? malloc(room) : NULL;
    if (bracketed)
        snprintf(bracketed, room, "[%s]", text);
    qn_array a = read_value(s->ctx, bracketed ? bracketed : text, &s->words, known);
    free(bracketed);
    return a;
}

/* Rows of three become vectors of four: with room to spare for float3, and opaque for a picture. */
static qn_array pad_triples(const invocation *s, binding *b, qn_array a)
{
    qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = qn_dtype_of(a);
    bool is_picture = shape.rank == 3 && b->parameter.width == 4;
    if (!shape.rank || shape.dims[shape.rank - 1] != 3 || !(is_picture || b->parameter.width == 3))
        return a;
    b->is_padded = !is_picture;
    shape.dims[shape.rank - 1] = 1;
    double opaque = dtype == QN_U8 ? UINT8_MAX : dtype == QN_U16 ? UINT16_MAX : 1;
    const qn_array parts[] = {a, qn_full(s->ctx, dtype, shape, is_picture ? opaque : 0)};
    return qn_concatenate(parts, COUNT(parts), -1);
}

static bool file_holds(const char *path, const char *word)
{
    FILE *stream = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (stream && !found && getline(&line, &room, stream) > 0)
        found = strstr(line, word) != NULL;
    free(line);
    if (stream)
        fclose(stream);
    return found;
}

/* No signature tells whether pixels are read as floats, so the functions that the file calls do. */
static char pixel_kind(const invocation *s, const binding *b)
{
    bool writes = b->parameter.is_written;
    if (file_holds(s->path, writes ? "write_imagef" : "read_imagef"))
        return 'f';
    if (file_holds(s->path, writes ? "write_imageui" : "read_imageui"))
        return 'u';
    return file_holds(s->path, writes ? "write_imagei" : "read_imagei") ? 'i' : 'f';
}

static qn_pixel_type pixel_type_for(const invocation *s, const binding *b, qn_dtype dtype)
{
    switch (pixel_kind(s, b)) {
    case 'u':
        return dtype == QN_U8    ? QN_PIXEL_UINT8
               : dtype == QN_U16 ? QN_PIXEL_UINT16
                                 : QN_PIXEL_UINT32;
    case 'i':
        return QN_PIXEL_INT32;
    default:
        return dtype == QN_U8    ? QN_PIXEL_UNORM8
               : dtype == QN_U16 ? QN_PIXEL_UNORM16
                                 : QN_PIXEL_FLOAT32;
    }
}

static int rank_of(const binding *b)
{
    return b->parameter.kind == QN_PARAMETER_IMAGE_3D ? 3 : 2;
}

/* What a kernel reads is always RGBA, and what it writes keeps the channels that it was given. */
static void bind_image(const invocation *s, binding *b)
{
    qn_image_options options = {.size = sizeof options,
                                .type = pixel_type_for(s, b, qn_dtype_of(b->array)),
                                .channels = b->parameter.is_written ? 0 : 4,
                                .rank = rank_of(b)};
    b->image = qn_image_from_array(b->array, &options);
    b->argument = qn_arg_image(b->image);
}

static qn_array elements_for(const invocation *s, binding *b, qn_array a)
{
    const qn_parameter_info *parameter = &b->parameter;
    b->is_packed = parameter->is_struct && parameter->number_count && qn_ndim(a) > 0 &&
                   qn_dim(a, -1) == (int64_t)parameter->number_count;
    if (b->is_packed)
        return pack_structs(s, b, a);
    if (parameter->is_struct && !parameter->dtype && parameter->number_count &&
        qn_dtype_of(a) != QN_U8)
        refuse_binding(s, b, QN_ERROR_SHAPE, "takes rows of %zu numbers, or bytes as uint8",
                       parameter->number_count);
    a = convert_elements(s, b, pad_triples(s, b, a));
    /* An output has storage of its own, even if its formula is another name or a broadcast. */
    return qn_eval(parameter->is_written ? qn_copy(a) : a);
}

static qn_array bind(invocation *s, binding *b, size_t known)
{
    const qn_parameter_info *parameter = &b->parameter;
    bool takes_list = parameter->kind == QN_PARAMETER_VALUE && parameter->width != 1;
    if (parameter->kind == QN_PARAMETER_SAMPLER) {
        bind_sampler(s, b);
        return qn_scalar_int(s->ctx, 0);
    }
    if (takes_list && bind_numbers(b))
        return b->is_used ? read_list(s, b->text, known) : qn_scalar_int(s->ctx, 0);
    qn_array value =
        takes_list ? read_list(s, b->text, known) : read_value(s->ctx, b->text, &s->words, known);
    b->array = is_pointer(b) ? elements_for(s, b, value) : value;
    if (is_image(b))
        bind_image(s, b);
    else if (parameter->kind != QN_PARAMETER_LOCAL)
        b->argument = qn_arg_array(b->array);
    else if (qn_ndim(value) > 0 || strchr("fc", qn_dtype_kind(qn_dtype_of(value))))
        refuse_binding(s, b, QN_ERROR_TYPE, "takes a whole number of elements, not '%s'", b->text);
    else
        b->argument = qn_arg_local(qn_item_int(value));
    return value;
}

void bind_values(invocation *s)
{
    values *words = &s->words;
    for (size_t i = 0; i < words->count && qn_error(s->ctx) == QN_OK; i++) {
        binding *b = find_binding(s, words->names[i], strlen(words->names[i]));
        words->args[i] =
            qn_arg_array(b ? bind(s, b, i) : read_value(s->ctx, value_text(words, i), words, i));
    }
}

void make_default_images(invocation *s, qn_grid extent)
{
    const binding *first = s->bindings, *end = s->bindings + s->count;
    while (first < end && (!is_image(first) || first->parameter.is_written))
        first++;
    qn_dtype dtype = first < end ? qn_dtype_of(first->array) : QN_U8;
    extent = first < end ? qn_image_grid(first->image) : extent;
    for (binding *b = s->bindings; b < end; b++) {
        if (!is_image(b) || b->text)
            continue;
        int rank = rank_of(b);
        qn_shape shape = {rank + 1};
        for (int i = 0; i < rank; i++)
            shape.dims[rank - 1 - i] = i < extent.rank ? extent.items[i] : 1;
        shape.dims[rank] = 4;
        b->array = qn_zeros(s->ctx, pixel_kind(s, b) == 'f' ? QN_F32 : dtype, shape);
        bind_image(s, b);
        if (dtype == QN_U16 && !s->words.files.bits && b->output && strcasestr(b->output, ".png"))
            b->bits = 16;
    }
}
