/* Cuts OpenCL C into the preprocessor's tokens. */
#ifndef QUERN_CLI_ANALYSIS_TOKENS_H
#define QUERN_CLI_ANALYSIS_TOKENS_H

#include "arena.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

typedef struct token {
    const char *text;
    bool starts_line, follows_space;
    bool is_final;      /* it named a macro inside that macro's own expansion, and stays as it is */
    struct macro *ends; /* if set, this is no token but the end of that macro's expansion */
} token;

/* Starts as {0}. */
typedef struct token_list {
    token *items;
    size_t count;
} token_list;

void add_token(arena *memory, token_list *list, token item);
/* Adds the tokens of `source`, without its comments. */
void add_tokens_of(arena *memory, token_list *list, const char *source);

/* The bracket that closes the one at `opening`, or the end of the list, which is an empty token. */
const token *closing_bracket(const token *opening);

static inline bool token_is(const token *t, const char *text)
{
    return *t->text == *text && strcmp(t->text, text) == 0;
}

static inline bool is_name(const token *t)
{
    return isalpha((unsigned char)*t->text) || *t->text == '_';
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether `word` is in a list such as "if else for". */
bool is_among(const char *word, const char *list);

#endif
