/* Splits a formula into tokens, as Python would. */
#ifndef QI_FORMULA_LEXER_H
#define QI_FORMULA_LEXER_H

#include "formula/parser.h"

typedef enum qi_token_kind {
    QI_TOKEN_END,
    QI_TOKEN_NUMBER,
    QI_TOKEN_STRING,
    QI_TOKEN_NAME,
    QI_TOKEN_PARAMETER,
    QI_TOKEN_SYMBOL /* an operator or punctuation; a line's end outside brackets is ";" */
} qi_token_kind;

typedef struct qi_token {
    qi_token_kind kind;
    int offset;
    qi_span text;
    qi_scalar number;
} qi_token;

typedef struct qi_lexer {
    const char *formula;
    const char *at;
    int brackets;
} qi_lexer;

bool qi_next_token(qi_lexer *lexer, qi_token *token, qi_error *error);

#endif
