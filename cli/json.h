/* Reads JSON text from front to back, into whatever the caller keeps. */
#ifndef QUERN_CLI_JSON_H
#define QUERN_CLI_JSON_H

#include <stdbool.h>
#include <stddef.h>

/* After the first fault, `at` stays on it and every call does nothing. */
typedef struct json_reader {
    const char *at;
    const char *expected; /* what the fault should have been; NULL without one */
} json_reader;

/* Steps into the next member of an object, or item of a list, whose value must then be read or
 * skipped. `index` counts from 0. False at the end. */
bool json_member(json_reader *json, size_t index, char *name, size_t room);
bool json_item(json_reader *json, size_t index);

/* A string that is too long is cut. */
void json_string(json_reader *json, char *text, size_t room);
/* Finite; null gives 0. */
double json_number(json_reader *json);
bool json_boolean(json_reader *json);
void json_skip(json_reader *json);
/* Nothing but space may be left. */
void json_end(json_reader *json);

#endif
