/* Reads JSON text. */
#include "json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 32 };

static bool fault(json_reader *json, const char *expected)
{
    if (!json->expected)
        json->expected = expected;
    return false;
}

static char peek(json_reader *json)
{
    if (json->expected)
        return '\0';
    json->at += strspn(json->at, " \t\r\n");
    return *json->at;
}

static bool take(json_reader *json, const char *word)
{
    bool found = peek(json) && strncmp(json->at, word, strlen(word)) == 0;
    json->at += found ? strlen(word) : 0;
    return found;
}

static bool step(json_reader *json, size_t index, const char *open, const char *close)
{
    if (!index && !take(json, open))
        return fault(json, *open == '{' ? "an object" : "a list");
    return !take(json, close) && (!index || take(json, ",") || fault(json, "a comma"));
}

bool json_member(json_reader *json, size_t index, char *name, size_t room)
{
    if (!step(json, index, "{", "}"))
        return false;
    json_string(json, name, room);
    return take(json, ":") || fault(json, "a colon");
}

bool json_item(json_reader *json, size_t index)
{
    return step(json, index, "[", "]");
}

/* The four digits of the \u escape at `text`, or -1. */
static long code_unit(const char *text)
{
    char digits[5] = "";
    if (text[0] != '\\' || text[1] != 'u' || strspn(text + 2, "0123456789abcdefABCDEF") < 4)
        return -1;
    memcpy(digits, text + 2, 4);
    return strtol(digits, NULL, 16);
}

/* Reads a \u escape, or a pair of them, as UTF-8. */
static size_t read_code_point(json_reader *json, unsigned char bytes[4])
{
    long code = code_unit(json->at), low = code_unit(json->at + 6);
    json->at += 6;
    if (code >> 10 == 0x36 && low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        json->at += 6;
    } else if (!code || code >> 11 == 0x1b) {
        code = 0xfffd;
    }
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
    bytes[0] = (unsigned char)(length == 1 ? code : 0xf00 >> length | code);
    return length;
}

static size_t read_character(json_reader *json, unsigned char bytes[4])
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *at = json->at;
    if (code_unit(at) >= 0)
        return read_code_point(json, bytes);
    const char *letter = *at == '\\' && at[1] ? strchr(LETTERS, at[1]) : NULL;
    if ((unsigned char)*at < ' ' || (*at == '\\' && !letter))
        return fault(json, "a character or a closing quote");
    bytes[0] = (unsigned char)(letter ? MEANINGS[letter - LETTERS] : *at);
    json->at += letter ? 2 : 1;
    return 1;
}

void json_string(json_reader *json, char *text, size_t room)
{
    size_t used = 0;
    if (!take(json, "\""))
        fault(json, "a string");
    while (!json->expected && *json->at != '"') {
        unsigned char bytes[4];
        size_t length = read_character(json, bytes);
        for (size_t i = 0; i < length && used + 1 < room; i++)
            text[used++] = (char)bytes[i];
    }
    text[used] = '\0';
    json->at += !json->expected;
}

double json_number(json_reader *json)
{
    if (take(json, "null") || json->expected)
        return 0;
    char *end;
    double value = strtod(json->at, &end);
    if (end == json->at || end != json->at + strspn(json->at, "0123456789+-.eE") ||
        !isfinite(value))
        return fault(json, "a number");
    json->at = end;
    return value;
}

bool json_boolean(json_reader *json)
{
    return !take(json, "false") && (take(json, "true") || fault(json, "true or false"));
}

static void skip_nested(json_reader *json, int depth)
{
    char unused[1];
    const char first = peek(json);
    if (depth > DEEPEST) {
        fault(json, "less nesting");
    } else if (first == '{' || first == '[') {
        for (size_t i = 0; first == '{' ? json_member(json, i, unused, 1) : json_item(json, i); i++)
            skip_nested(json, depth + 1);
    } else if (first == '"') {
        json_string(json, unused, 1);
    } else if (first == 't' || first == 'f') {
        json_boolean(json);
    } else {
        json_number(json);
    }
}

void json_skip(json_reader *json)
{
    skip_nested(json, 0);
}

void json_end(json_reader *json)
{
    if (peek(json))
        fault(json, "the end");
}
