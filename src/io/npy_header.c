/* Reads and writes the header of a .npy file. */
#include "io/npy_header.h"

#include "base/dtype.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

enum { ALIGNMENT = 64, SHORT_PREFIX = 10, LONG_PREFIX = 12 };

/* From a file's first LONG_PREFIX bytes: where the header's text starts, and where it ends. */
static bool parse_prefix(const unsigned char *prefix, size_t *start, size_t *end, qi_error *error)
{
    if (memcmp(prefix, "PK\3\4", 4) == 0)
        return qi_error_set(error, QN_ERROR_FORMAT, "this is an archive: name it .npz");
    if (memcmp(prefix, MAGIC, strlen(MAGIC)) != 0)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "this is no .npy file: it does not start with NumPy's mark");
    if (prefix[6] < 1 || prefix[6] > 3)
        return qi_error_set(error, QN_ERROR_FORMAT, "version %d.%d of the .npy format is unknown",
                            prefix[6], prefix[7]);
    *start = prefix[6] == 1 ? SHORT_PREFIX : LONG_PREFIX;
    uint32_t length = 0;
    for (size_t i = *start; i > 8; i--)
        length = length << 8 | prefix[i - 1];
    if (length > QI_NPY_MAX_HEADER)
        return qi_error_set(error, QN_ERROR_LIMIT,
                            "the header claims %u bytes, and the limit is %d", length,
                            QI_NPY_MAX_HEADER);
    *end = *start + length;
    return *end >= LONG_PREFIX || qi_error_set(error, QN_ERROR_FORMAT, "the header is empty");
}

static bool take(const char **at, const char *word)
{
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static bool take_string(const char **at, char *string, size_t room)
{
    take(at, "u");
    char quote = **at;
    const char *end = quote == '\'' || quote == '"' ? strchr(*at + 1, quote) : NULL;
    if (!end)
        return false;
    qi_print(string, room, "%.*s", (int)(end - *at - 1), *at + 1);
    *at = end + 1;
    return true;
}

static bool malformed(qi_error *error, const char *part)
{
    return qi_error_set(error, QN_ERROR_FORMAT, "the header is damaged: its %s cannot be read",
                        part);
}

static bool take_type(const char **at, qi_npy_header *header, qi_error *error)
{
    char *code = header->code;
    if (take(at, "[") || take(at, "("))
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "it holds a record array; save each field as an array of its own");
    if (!take_string(at, code, sizeof header->code))
        return malformed(error, "'descr'");
    const char *type = code + (*code && strchr("<>|=", *code));
    char *end = NULL;
    header->swapped = (*code == '<' || *code == '>') && *code != HOST_ORDER;
    header->dtype = *type == '?' && !type[1] ? QN_BOOL
                    : *type && qi_is_digit(type[1])
                        ? qi_dtype_find(*type, strtoul(type + 1, &end, 10))
                        : QN_DEFAULT_DTYPE;
    if (header->dtype && (!end || !*end))
        return true;
    for (char *c = code; *c; c++)
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    const char *contents = *type == 'U' || *type == 'S' || *type == 'a' ? "strings"
                           : *type == 'O'                               ? "pickled objects"
                           : *type == 'M' || *type == 'm'               ? "dates or times"
                           : *type == 'V'                               ? "raw records"
                                          : "elements of a type that Quern lacks";
    return qi_error_set(error, QN_ERROR_FORMAT, "it holds %s ('%s'); only numeric arrays are read",
                        contents, code);
}

static bool take_shape(const char **at, qn_shape *shape, qi_error *error)
{
    *shape = (qn_shape){0};
    if (!take(at, "("))
        return malformed(error, "'shape'");
    for (bool more = true; !take(at, ")"); more = take(at, ",")) {
        char *end;
        if (!more || !qi_is_digit(**at))
            return malformed(error, "'shape'");
        if (shape->rank == QN_MAX_RANK)
            return qi_error_set(error, QN_ERROR_LIMIT, "the array has more than %d axes",
                                QN_MAX_RANK);
        shape->dims[shape->rank++] = strtoll(*at, &end, 10);
        *at = end + (*end == 'L'); /* Python 2 */
    }
    return qi_shape_check(shape, error);
}

static bool take_order(const char **at, qi_npy_header *header, qi_error *error)
{
    header->column_order = take(at, "True");
    return header->column_order || take(at, "False") || malformed(error, "'fortran_order'");
}

static bool parse_dictionary(const char *text, qi_npy_header *header, qi_error *error)
{
    unsigned seen = 0;
    if (!take(&text, "{"))
        return malformed(error, "dictionary");
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        char key[24];
        if (!more || !take_string(&text, key, sizeof key) || !take(&text, ":"))
            return malformed(error, "dictionary");
        unsigned field = strcmp(key, "descr") == 0           ? 1
                         : strcmp(key, "shape") == 0         ? 2
                         : strcmp(key, "fortran_order") == 0 ? 4
                                                             : 0;
        if (!(field == 1   ? take_type(&text, header, error)
              : field == 2 ? take_shape(&text, &header->shape, error)
              : field == 4 ? take_order(&text, header, error)
                           : malformed(error, "keys")))
            return false;
        seen |= field;
    }
    return seen == 7 || malformed(error, "keys");
}

static bool check_room(const qi_source *source, const qi_npy_header *header, qi_error *error)
{
    int64_t needed = qi_shape_size(&header->shape) * qi_types[header->dtype].size;
    return source->left < 0 || needed <= source->left ||
           qi_error_set(
               error, QN_ERROR_FORMAT,
               "it is cut short: shape %s of %s takes %lld bytes, and %lld follow the header",
               qi_shape_show(&header->shape).text, qi_types[header->dtype].name, (long long)needed,
               (long long)source->left);
}

/* Text mode turns the header's last byte into CR LF, which moves every element. */
static bool check_line_end(char last, qi_error *error)
{
    return last != '\r' ||
           qi_error_set(error, QN_ERROR_FORMAT,
                        "it was written or copied as text, which changed its line ends; do that "
                        "again in binary mode");
}

bool qi_npy_read_header(qi_source *source, qi_npy_header *header, qi_error *error)
{
    unsigned char prefix[LONG_PREFIX];
    size_t start, end;
    *header = (qi_npy_header){0};
    if (!qi_source_read(source, prefix, sizeof prefix, error) ||
        !parse_prefix(prefix, &start, &end, error))
        return false;
    char *text = calloc(end + 1, 1);
    if (!text)
        return qi_error_memory(error);
    memcpy(text, prefix, sizeof prefix);
    bool ok = qi_source_read(source, text + sizeof prefix, end - sizeof prefix, error) &&
              check_line_end(text[end - 1], error) &&
              parse_dictionary(text + start, header, error) && check_room(source, header, error);
    free(text);
    return ok;
}

static void swap_words(unsigned char *data, size_t bytes, size_t word)
{
    for (size_t at = 0; word == 2 && at < bytes; at += word) {
        uint16_t bits;
        memcpy(&bits, data + at, sizeof bits);
        memcpy(data + at, &(uint16_t){__builtin_bswap16(bits)}, sizeof bits);
    }
    for (size_t at = 0; word == 4 && at < bytes; at += word) {
        uint32_t bits;
        memcpy(&bits, data + at, sizeof bits);
        memcpy(data + at, &(uint32_t){__builtin_bswap32(bits)}, sizeof bits);
    }
    for (size_t at = 0; word == 8 && at < bytes; at += word) {
        uint64_t bits;
        memcpy(&bits, data + at, sizeof bits);
        memcpy(data + at, &(uint64_t){__builtin_bswap64(bits)}, sizeof bits);
    }
}

bool qi_npy_read_elements(qi_source *source, const qi_npy_header *header, void *data, size_t bytes,
                          qi_error *error)
{
    unsigned char *elements = data;
    if (!qi_source_read(source, data, bytes, error))
        return false;
    if (header->swapped)
        swap_words(elements, bytes, qi_types[qi_types[header->dtype].component].size);
    if (header->dtype == QN_BOOL)
        for (size_t at = 0; at < bytes; at++)
            elements[at] = elements[at] != 0;
    return true;
}

static void write_header(qi_text *out, char order, char kind, size_t size, const qn_shape *shape)
{
    char text[sizeof(qi_shape_text) + 80];
    size_t length = (size_t)qi_print(text, sizeof text,
                                     "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }",
                                     order, kind, size, qi_shape_show(shape).text);
    size_t padded = (SHORT_PREFIX + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - SHORT_PREFIX;
    qi_text_put(out, MAGIC);
    qi_text_append(out, (const char[]){1, 0, (char)(padded & 0xff), (char)(padded >> 8)}, 4);
    qi_text_put(out, text);
    qi_text_repeat(out, ' ', padded - length - 1);
    qi_text_put(out, "\n");
}

void qi_npy_write_header(qi_text *out, qn_dtype dtype, const qn_shape *shape)
{
    const qi_type *type = &qi_types[dtype];
    write_header(out, type->size == 1 ? '|' : HOST_ORDER, type->kind, type->size, shape);
}

void qi_npy_write_string(qi_text *out, const char *string)
{
    write_header(out, '|', 'S', strlen(string), &(qn_shape){0});
    qi_text_put(out, string);
}
