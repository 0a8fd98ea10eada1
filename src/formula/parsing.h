/* What the parser of expressions and the parser of statements share. */
#ifndef QI_FORMULA_PARSING_H
#define QI_FORMULA_PARSING_H

#include "formula/lexer.h"

typedef struct qi_parser {
    qi_lexer lexer;
    qi_token token;
    qi_parsed *out;
    qi_error *error;
    int nesting;
} qi_parser;

/* Those that do work give false after an error. */
bool qi_advance(qi_parser *p);
bool qi_sees(const qi_parser *p, const char *symbol);
/* Whether the tokens ahead are `name =`. */
bool qi_sees_binding(const qi_parser *p);
/* Fails with a message that says what was wanted in the place of the present token. */
bool qi_unexpected(qi_parser *p, const char *wanted);
bool qi_emit(qi_parser *p, qi_syntax item);
bool qi_parse_expression(qi_parser *p);
/* The function for the present token if that is such as +=, and otherwise NULL. */
const char *qi_in_place_function(const qi_parser *p);

#endif
