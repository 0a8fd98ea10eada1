/* How the subcommands make and print JSON, with Jansson.
 *
 * The program ends with a message if Jansson runs out of memory, so its calls need no checks. Give
 * text from a driver, a file or a user through json_from_text, and a measured number through
 * json_from_double: Jansson's own constructors refuse broken UTF-8, infinities and NaN. */
#ifndef QUERN_CLI_JSON_H
#define QUERN_CLI_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Layouts for print_json. Add JSON_REAL_PRECISION(n) for fewer than 17 digits. */
#define JSON_ONE_LINE 0
#define JSON_REPORT (JSON_INDENT(2) | JSON_REAL_PRECISION(6))

/* Called once, before any other use of Jansson. */
void start_json(void);

/* A string, with U+FFFD for each byte that is not UTF-8. */
json_t *json_from_text(const char *text);
/* A number, or null if it is not finite. */
json_t *json_from_double(double value);
/* An integer, or the nearest float if it is 2^63 or more. */
json_t *json_from_count(uint64_t value);

/* Prints the value and a newline, and releases the value. */
void print_json(FILE *out, json_t *value, size_t layout);

#endif
