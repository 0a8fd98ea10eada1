/* Turns text files into UTF-8. */
#include "io/encoding.h"

#include "base/memory.h"
#include "io/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID = 0xfffd, FIRST_LOOK = 4096 };

/* Takes one character from text that a NUL ends. A byte that starts none gives INVALID. */
static uint32_t take_character(const unsigned char **at)
{
    uint32_t code = *(*at)++;
    if (code < 0x80)
        return code;
    int more = code < 0xc2 ? 0 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : code < 0xf5 ? 3 : 0;
    code &= 0x3fU >> more;
    for (int i = 0; i < more; i++) {
        if (((*at)[i] & 0xc0) != 0x80)
            return INVALID;
        code = code << 6 | ((*at)[i] & 0x3f);
    }
    *at += more;
    return more ? code : INVALID;
}

static void add_character(qi_text *out, uint32_t code)
{
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    char bytes[4] = {(char)(more ? 0xff80U >> more | code >> 6 * more : code)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    qi_text_append(out, bytes, (size_t)more + 1);
}

static bool is_utf8(const qi_text *text)
{
    const unsigned char *at = (const unsigned char *)text->data, *end = at + text->length;
    while (at < end) {
        uint64_t eight = UINT64_MAX;
        if (end - at >= (ptrdiff_t)sizeof eight)
            memcpy(&eight, at, sizeof eight);
        const unsigned char *before = at;
        if (!(eight & 0x8080808080808080))
            at += sizeof eight;
        else if (take_character(&at) == INVALID && at == before + 1)
            return false;
    }
    return true;
}

static void from_windows(const qi_text *text, qi_text *out)
{
    /* Where it differs from Latin-1. */
    static const uint16_t FROM_0X80[] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    for (size_t i = 0; i < text->length; i++) {
        unsigned code = (unsigned char)text->data[i];
        add_character(out, code - 0x80 < QI_COUNT(FROM_0X80) ? FROM_0X80[code - 0x80] : code);
    }
}

/* Which byte of each UTF-16 unit is the high one, or -1 for other text. Without a byte-order mark
 * the zeros of ASCII tell. */
static int high_byte(const qi_text *text)
{
    const unsigned char *data = (const unsigned char *)text->data;
    size_t length = text->length < FIRST_LOOK ? text->length : FIRST_LOOK, zeros[2] = {0, 0};
    if (length >= 2 && data[0] + data[1] == 0xfe + 0xff)
        return data[0] == 0xff;
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += !data[i];
    int high = zeros[1] > zeros[0];
    return zeros[high] > length / 4 ? high : -1;
}

static void from_utf16(const qi_text *text, int high, qi_text *out)
{
    const unsigned char *data = (const unsigned char *)text->data;
    uint32_t lead = 0;
    for (size_t i = 0; i + 1 < text->length; i += 2) {
        uint32_t unit = (uint32_t)data[i + (size_t)high] << 8 | data[i + !high];
        bool leads = (unit & 0xfc00) == 0xd800, trails = (unit & 0xfc00) == 0xdc00;
        if (lead && trails)
            add_character(out, 0x10000 + ((lead & 0x3ff) << 10 | (unit & 0x3ff)));
        else if (lead || trails)
            add_character(out, INVALID);
        if (!leads && !trails)
            add_character(out, unit);
        lead = leads ? unit : 0;
    }
    if (lead || text->length % 2)
        add_character(out, INVALID);
}

static bool refuse_binary(const qi_text *text, qi_error *error)
{
    static const char *const KINDS[][2] = {
        {"PK\3\4", "a zip archive or a workbook; save it as CSV"},
        {"\xd0\xcf\x11\xe0", "a workbook; save it as CSV"},
        {"\x1f\x8b", "packed with gzip; unpack it"},
        {"\x93NUMPY", "a NumPy array; name it .npy"}};
    for (size_t i = 0; i < QI_COUNT(KINDS); i++)
        if (strncmp(text->data, KINDS[i][0], strlen(KINDS[i][0])) == 0)
            return qi_error_set(error, QN_ERROR_FORMAT, "this is no text, but %s", KINDS[i][1]);
    return qi_error_set(error, QN_ERROR_FORMAT,
                        "this is no text in UTF-8, UTF-16 or Windows-1252: it holds zero bytes");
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
            return qi_error_set(error, QN_ERROR_FILE, "%s", strerror(errno));
    }
    return true;
}

bool qi_read_text(FILE *stream, int64_t bytes, qi_text *text, qi_error *error)
{
    static const char MARK[] = "\xef\xbb\xbf";
    if (!read_more(stream, text, FIRST_LOOK, FIRST_LOOK, error))
        return false;
    int high = high_byte(text);
    if (high < 0 && strlen(qi_text_string(text)) < text->length)
        return refuse_binary(text, error);
    if (!read_more(stream, text, (size_t)qi_min(qi_max(bytes, 0), PTRDIFF_MAX), SIZE_MAX, error))
        return false;
    size_t mark = strlen(MARK);
    if (high >= 0 || (strncmp(qi_text_string(text), MARK, mark) != 0 && !is_utf8(text))) {
        qi_text converted = {0};
        if (high >= 0)
            from_utf16(text, high, &converted);
        else
            from_windows(text, &converted);
        qi_text_free(text);
        *text = converted;
    }
    if (text->failed)
        return qi_error_memory(error);
    if (text->length >= mark && memcmp(text->data, MARK, mark) == 0) {
        text->length -= mark;
        memmove(text->data, text->data + mark, text->length + 1);
    }
    return strlen(qi_text_string(text)) == text->length || refuse_binary(text, error);
}

static uint32_t lower_case(uint32_t code)
{
    if ((code >= 'A' && code <= 'Z') || (code >= 0xc0 && code <= 0xde && code != 0xd7) ||
        (code >= 0x391 && code <= 0x3ab) || (code >= 0x410 && code <= 0x42f))
        return code + 0x20;
    if (code >= 0x400 && code <= 0x40f)
        return code + 0x50;
    /* Latin Extended-A pairs each capital with the next code. */
    if ((code >= 0x100 && code <= 0x137) || (code >= 0x14a && code <= 0x177))
        return code | 1;
    if ((code >= 0x139 && code <= 0x148) || (code >= 0x179 && code <= 0x17e))
        return code + (code & 1);
    return code == 0x3c2 ? 0x3c3 : code; /* the final sigma */
}

bool qi_same_letters(const char *a, const char *b)
{
    const unsigned char *left = (const unsigned char *)a, *right = (const unsigned char *)b;
    while (*left && *right)
        if (lower_case(take_character(&left)) != lower_case(take_character(&right)))
            return false;
    return !*left && !*right;
}
