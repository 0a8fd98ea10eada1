/* The NAME=VALUE words of a command line. */
#ifndef QUERN_CLI_VALUES_H
#define QUERN_CLI_VALUES_H

#include "command.h"

/* Names and their arrays, as qn_formula takes them. Starts as {0}. */
typedef struct values {
    size_t count;
    const char **names;
    qn_arg *args;
    bool told_of_narrowing;
} values;

/* Splits each word at its '=', in place. Gives an exit status. Needs no device. */
int split_values(const command *self, int count, char **words, values *list);
/* The text after the '=' of a name that was split. */
const char *value_text(const values *list, size_t index);

/* A VALUE: a file, or a formula over the first `known` names. */
qn_array read_value(qn_context *ctx, const char *text, values *list, size_t known);
/* Reads every value in order, and computes those that are arrays. */
void read_values(qn_context *ctx, values *list);
void free_values(values *list);

/* Writes what --stats promises to standard error. `launches` are those of one evaluation. */
void print_stats(qn_context *ctx, uint64_t launches, double median_ms);

#endif
