/* Makes JSON values from any text and any number, and prints them. */
#include "json.h"

#include "command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void start_json(void)
{
    json_set_alloc_funcs(allocate_or_exit, free);
}

json_t *json_from_text(const char *text)
{
    static const char REPLACEMENT[] = "\xef\xbf\xbd";
    char *mended = allocate_or_exit(strlen(text) * strlen(REPLACEMENT) + 1), *end = mended;
    while (*text) {
        int length = character_length((const unsigned char *)text);
        end = length ? mempcpy(end, text, (size_t)length) : stpcpy(end, REPLACEMENT);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(mended, (size_t)(end - mended));
    free(mended);
    return string;
}

json_t *json_from_double(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_from_count(uint64_t value)
{
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

void print_json(FILE *out, json_t *value, size_t layout)
{
    json_dumpf(value, out, layout);
    fputc('\n', out);
    json_decref(value);
}
