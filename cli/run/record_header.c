/* Reads the header of a .npy file that holds records. It is a Python literal, such as
 * {'descr': [('place', '<f4', (3,)), ('', '|V4'), ('hits', '<u4')], 'fortran_order': False,
 * 'shape': (100,)}, in which a field without a name is padding. */
#include "record_header.h"

#include "analysis/tokens.h"

#include <stdlib.h>

enum { MOST_RECORD_BYTES = 1 << 20, MOST_NESTING = 16 };

#define FOREIGN_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>')

static const char DAMAGED[] = "its header is damaged";
static const char TOO_LARGE[] = "its records are too large";

typedef struct parser {
    arena *memory;
    const token *at;
    record_header *header;
    const char *fault;
} parser;

static bool refuse(parser *p, const char *reason)
{
    p->fault = p->fault ? p->fault : reason;
    return false;
}

static bool take(parser *p, const char *text)
{
    bool found = token_is(p->at, text);
    p->at += found;
    return found;
}

static bool read_shape(parser *p, qn_shape *shape)
{
    if (!take(p, "("))
        return refuse(p, DAMAGED);
    for (*shape = (qn_shape){0}; !take(p, ")"); take(p, ",")) {
        if (!isdigit((unsigned char)*p->at->text) || shape->rank == QN_MAX_RANK - 1)
            return refuse(p, DAMAGED);
        shape->dims[shape->rank++] = strtoll(p->at++->text, NULL, 10);
    }
    return true;
}

static void add_number(parser *p, record_number number)
{
    record_header *header = p->header;
    header->numbers = arena_grow(p->memory, header->numbers, header->number_count, sizeof number);
    header->numbers[header->number_count++] = number;
}

/* Reads a type such as '<f4'. */
static bool read_code(parser *p)
{
    const char *code = p->at->text;
    if (strlen(code) < strlen("'<f4'") || (*code != '\'' && *code != '"'))
        return refuse(p, "a field is not a number");
    p->at++;
    char kind = code[2];
    size_t bytes = strtoul(code + 3, NULL, 10), parts = kind == 'c' ? 2 : 1;
    size_t offset = p->header->record_bytes;
    if (bytes > MOST_RECORD_BYTES - offset)
        return refuse(p, TOO_LARGE);
    p->header->record_bytes += bytes;
    if (kind == 'V')
        return true;
    for (qn_dtype dtype = QN_BOOL; dtype <= QN_F64; dtype++) {
        if (qn_dtype_kind(dtype) != (parts == 2 ? 'f' : kind) ||
            qn_dtype_size(dtype) * parts != bytes)
            continue;
        for (size_t i = 0; i < parts; i++)
            add_number(
                p, (record_number){offset + i * bytes / parts, dtype, code[1] == FOREIGN_ORDER});
        return true;
    }
    return refuse(p, "a field is not a number");
}

/* Makes the field that was read last, from `offset` and number `first` on, an array. */
static bool repeat_field(parser *p, size_t offset, size_t first, const qn_shape *shape)
{
    record_header *header = p->header;
    size_t bytes = header->record_bytes - offset, count = header->number_count - first;
    double times = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        times *= (double)shape->dims[axis];
    if (times * (double)(bytes ? bytes : 1) > (double)(MOST_RECORD_BYTES - offset))
        return refuse(p, TOO_LARGE);
    for (size_t i = 0; i + count < count * (size_t)times; i++) {
        record_number number = header->numbers[first + i];
        number.offset += bytes;
        add_number(p, number);
    }
    header->number_count = first + count * (size_t)times;
    header->record_bytes = offset + bytes * (size_t)times;
    return true;
}

static bool read_fields(parser *p, int depth);

/* Reads (name, type) or (name, type, shape). The name may be a pair, with a title. */
static bool read_field(parser *p, int depth)
{
    size_t offset = p->header->record_bytes, first = p->header->number_count;
    if (!take(p, "("))
        return refuse(p, DAMAGED);
    p->at = closing_bracket(p->at);
    p->at += *p->at->text != '\0';
    if (!take(p, ","))
        return refuse(p, DAMAGED);
    if (!(token_is(p->at, "[") ? read_fields(p, depth + 1) : read_code(p)))
        return false;
    qn_shape shape;
    if (take(p, ",") && !(read_shape(p, &shape) && repeat_field(p, offset, first, &shape)))
        return false;
    return take(p, ")") || refuse(p, DAMAGED);
}

static bool read_fields(parser *p, int depth)
{
    if (depth > MOST_NESTING || !take(p, "["))
        return refuse(p, DAMAGED);
    for (; !take(p, "]"); take(p, ","))
        if (!read_field(p, depth))
            return false;
    return true;
}

bool describes_records(const char *text)
{
    const char *key = strstr(text, "'descr':");
    return key && key[strlen("'descr':") + strspn(key + strlen("'descr':"), " ")] == '[';
}

const char *parse_record_header(arena *memory, const char *text, record_header *header)
{
    token_list tokens = {0};
    add_tokens_of(memory, &tokens, text);
    add_token(memory, &tokens, (token){""});
    *header = (record_header){.shape.rank = -1};
    parser p = {memory, tokens.items, header};
    bool is_by_columns = false;
    for (take(&p, "{"); !p.fault && !take(&p, "}"); take(&p, ",")) {
        if (take(&p, "'descr'") && take(&p, ":"))
            read_fields(&p, 0);
        else if (take(&p, "'shape'") && take(&p, ":"))
            read_shape(&p, &header->shape);
        else if (take(&p, "'fortran_order'") && take(&p, ":"))
            is_by_columns = !take(&p, "False") && take(&p, "True");
        else
            refuse(&p, DAMAGED);
    }
    if (header->shape.rank < 0 || !header->record_bytes)
        refuse(&p, DAMAGED);
    if (is_by_columns && header->shape.rank > 1)
        refuse(&p, "it is in column order; save numpy.ascontiguousarray of it");
    return p.fault;
}
