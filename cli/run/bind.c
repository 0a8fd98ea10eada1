/* Turns the PARAM=VALUE words of `quern run` into a kernel's arguments. */
#include "run.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

qn_array read_list(invocation *s, const char *text, size_t known)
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
    if (is_pointer(b) && parameter->is_struct && load_records(s, b, &b->array)) {
        b->is_packed = parameter->number_count > 0;
        b->argument = qn_arg_array(b->array);
        return b->is_used && b->is_packed ? unpack_structs(s, b) : qn_copy(b->array);
    }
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

/* Whether the value at `index` names another of those from `first` on. */
static bool awaits_another(const values *words, size_t first, size_t index)
{
    for (size_t other = first; other < words->count; other++)
        if (other != index && mentions(value_text(words, index), words->names[other]))
            return true;
    return false;
}

/* Reads the first value after the `known` ones that can be read, and makes it the next known one.
 * A value waits for a later one only if it cannot be read without: in "x=e e=3", x is Euler's
 * number. */
static void bind_next(invocation *s, size_t known)
{
    values *words = &s->words;
    for (size_t i = known; i < words->count; i++) {
        const char *name = words->names[i];
        binding *b = find_binding(s, name, strlen(name));
        qn_array value =
            b ? bind(s, b, known) : read_value(s->ctx, value_text(words, i), words, known);
        if (qn_error(s->ctx) == QN_ERROR_FORMULA && awaits_another(words, known, i)) {
            qn_error_clear(s->ctx);
            continue;
        }
        memmove(words->names + known + 1, words->names + known, (i - known) * sizeof name);
        words->names[known] = name;
        words->args[known] = qn_arg_array(value);
        return;
    }
    char message[256];
    snprintf(message, sizeof message,
             "the value of '%.100s' cannot be found, since some values need each other",
             words->names[known]);
    qn_error_raise(s->ctx, QN_ERROR_FORMULA, message);
}

void bind_values(invocation *s)
{
    for (size_t known = 0; known < s->words.count && qn_error(s->ctx) == QN_OK; known++)
        bind_next(s, known);
}
