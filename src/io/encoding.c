/* Turns text files into UTF-8 through iconv, and compares names through utf8proc. */
#include "io/encoding.h"

#include "base/memory.h"
#include "io/stream.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REPLACEMENT "\xef\xbf\xbd"

enum { PIECE_BYTES = 4096 };

static char *skip_ascii(char *at, const char *end)
{
    for (uint64_t eight; end - at >= (ptrdiff_t)sizeof eight; at += sizeof eight) {
        memcpy(&eight, at, sizeof eight);
        if (eight & 0x8080808080808080)
            break;
    }
    while (at < end && !(*at & 0x80))
        at++;
    return at;
}

/* Adds the text to `out` in UTF-8, and counts in *invalid the characters that had to be replaced.
 * Without `out` it stops at the first of those, and passes over ASCII, which is most of a table. */
static bool convert(const qi_text *text, const char *encoding, qi_text *out, size_t *invalid,
                    qi_error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return errno != EINVAL
                   ? qi_stream_fail(error)
                   : qi_error_set(error, QN_ERROR_ARGUMENT,
                                  "there is no encoding '%s'; 'iconv --list' names them", encoding);
    ptrdiff_t unit = qi_contains_folded(encoding, "UTF-16") ? 2 : 1;
    char *at = text->data, *end = at + text->length;
    for (*invalid = 0; at < end && (out || !*invalid);) {
        char piece[4 * PIECE_BYTES], *to = piece;
        at = out ? at : skip_ascii(at, end);
        bool is_last = end - at <= PIECE_BYTES;
        size_t left = is_last ? (size_t)(end - at) : PIECE_BYTES, room = sizeof piece;
        int problem = iconv(converter, &at, &left, &to, &room) == (size_t)-1 ? errno : 0;
        bool is_invalid = problem == EILSEQ || (problem == EINVAL && is_last);
        *invalid += is_invalid;
        at += is_invalid ? qi_min(unit, end - at) : 0;
        if (out) {
            qi_text_append(out, piece, (size_t)(to - piece));
            qi_text_put(out, is_invalid ? REPLACEMENT : "");
        }
    }
    iconv_close(converter);
    return true;
}

/* iconv must be told the encoding. UTF-16 shows in a byte-order mark, or in the zeros of ASCII. */
static const char *utf16_of(const qi_text *text)
{
    const unsigned char *data = (const unsigned char *)text->data;
    size_t length = text->length < PIECE_BYTES ? text->length : PIECE_BYTES, zeros[2] = {0, 0};
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += !data[i];
    if (length >= 2 && data[0] + data[1] == 0xfe + 0xff)
        return "UTF-16";
    return zeros[1] > length / 4 ? "UTF-16LE" : zeros[0] > length / 4 ? "UTF-16BE" : NULL;
}

static bool refuse_binary(const qi_text *text, qi_error *error)
{
    static const char *const KINDS[][2] = {
        {"PK\3\4", "a zip archive or a workbook; save it as CSV"},
        {"\xd0\xcf\x11\xe0", "a workbook; save it as CSV"},
        {"\x1f\x8b", "packed with gzip; end its name or its --format with .gz"},
        {"\x93NUMPY", "a NumPy array; name it .npy"}};
    for (size_t i = 0; i < QI_COUNT(KINDS); i++)
        if (strncmp(text->data, KINDS[i][0], strlen(KINDS[i][0])) == 0)
            return qi_error_set(error, QN_ERROR_FORMAT, "this is no text, but %s", KINDS[i][1]);
    return qi_error_set(error, QN_ERROR_FORMAT,
                        "it holds zero bytes; if it is text all the same, name its --encoding");
}

/* Reads until the end, or until there are `wanted` bytes. Room for `expected` comes at once. */
static bool read_more(FILE *stream, qi_text *text, size_t expected, size_t wanted, qi_error *error)
{
    while (text->length < wanted && !feof(stream)) {
        size_t needed = (expected > text->length ? expected : text->length) + 2;
        char *data = qi_grow(text->data, &text->capacity, needed, 1);
        if (!data)
            return qi_error_memory(error);
        text->data = data;
        text->length += fread(data + text->length, 1, text->capacity - text->length - 1, stream);
        data[text->length] = '\0';
        if (ferror(stream))
            return qi_stream_fail(error);
    }
    return true;
}

static bool has_mark(const qi_text *text)
{
    return strncmp(qi_text_string(text), BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
}

static bool to_utf8(qi_text *text, const char **encoding, qi_error *error)
{
    size_t invalid = 0;
    if (!*encoding && !has_mark(text) && !convert(text, "UTF-8", NULL, &invalid, error))
        return false;
    /* Excel writes this in the West, and no mark says so. */
    if (invalid)
        *encoding = QI_WINDOWS_ENCODING;
    if (!*encoding || !text->length)
        return true;
    qi_text converted = {0};
    bool done = convert(text, *encoding, &converted, &invalid, error);
    qi_text_free(text);
    *text = converted;
    return done && (!text->failed || qi_error_memory(error));
}

bool qi_read_text(FILE *stream, int64_t bytes, const char **encoding, qi_text *text,
                  qi_error *error)
{
    if (!read_more(stream, text, PIECE_BYTES, PIECE_BYTES, error))
        return false;
    if (!*encoding)
        *encoding = utf16_of(text);
    if (!*encoding && strlen(qi_text_string(text)) < text->length)
        return refuse_binary(text, error);
    if (!read_more(stream, text, (size_t)qi_min(qi_max(bytes, 0), PTRDIFF_MAX), SIZE_MAX, error) ||
        !to_utf8(text, encoding, error))
        return false;
    if (has_mark(text)) {
        text->length -= strlen(BYTE_ORDER_MARK);
        memmove(text->data, text->data + strlen(BYTE_ORDER_MARK), text->length + 1);
    }
    return strlen(qi_text_string(text)) == text->length || refuse_binary(text, error);
}

#ifdef QI_HAS_UTF8PROC
#include <utf8proc.h>

enum { LONGEST_NAME = 1024 };

/* Gives the number of code points, or -1 for a name that is too long or no UTF-8. */
static ptrdiff_t fold_case(const char *name, utf8proc_int32_t *folded)
{
    ptrdiff_t count =
        utf8proc_decompose((const utf8proc_uint8_t *)name, 0, folded, LONGEST_NAME,
                           UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD);
    return count < 0 || count > LONGEST_NAME ? -1 : count;
}

bool qi_same_letters(const char *a, const char *b)
{
    utf8proc_int32_t left[LONGEST_NAME], right[LONGEST_NAME];
    ptrdiff_t count = fold_case(a, left);
    return count >= 0 && fold_case(b, right) == count &&
           memcmp(left, right, (size_t)count * sizeof *left) == 0;
}

bool qi_check_letter_case(const char *name, qi_error *error)
{
    (void)name, (void)error;
    return true;
}

#else

bool qi_same_letters(const char *a, const char *b)
{
    return qi_equal_folded(a, b);
}

bool qi_check_letter_case(const char *name, qi_error *error)
{
    const char *end = name + strlen(name);
    return skip_ascii((char *)name, end) == end ||
           qi_error_set(error, QN_ERROR_UNSUPPORTED,
                        "no column is spelt exactly '%s', and this build of Quern has no letter "
                        "case outside ASCII; install libutf8proc-dev and build it again",
                        name);
}

#endif
