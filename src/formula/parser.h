/* Parses a formula into a syntax tree. Operators become calls of the functions they stand for. */
#ifndef QI_FORMULA_PARSER_H
#define QI_FORMULA_PARSER_H

#include "base/error.h"
#include "base/scalar.h"

#include <string.h>

enum { QI_FORMULA_MAX_LENGTH = 1 << 20, QI_FORMULA_MAX_NESTING = 200 };

typedef enum qi_syntax_kind {
    QI_SYNTAX_NUMBER,
    QI_SYNTAX_STRING, /* `name` is its contents */
    QI_SYNTAX_NAME,
    QI_SYNTAX_PARAMETER, /* $N; N is in `number` */
    QI_SYNTAX_ELLIPSIS,
    QI_SYNTAX_OMITTED, /* a missing part of a slice */
    QI_SYNTAX_SLICE,   /* three children */
    QI_SYNTAX_TUPLE,
    QI_SYNTAX_LIST,
    QI_SYNTAX_CALL,      /* `name` of the children; methods too */
    QI_SYNTAX_OPERATOR,  /* likewise, except between lists or tuples */
    QI_SYNTAX_ATTRIBUTE, /* child.name */
    QI_SYNTAX_SUBSCRIPT, /* the first child, indexed by the rest */
    QI_SYNTAX_ASSIGN,    /* name = child */
    QI_SYNTAX_UNPACK,    /* name = child[number], of a child with `targets` items, which stays */
    /* The first child, indexed by those between, takes the last, or `function` of itself and the
     * last. `name` is the name that the target starts with. */
    QI_SYNTAX_WRITE,
    QI_SYNTAX_FOR,    /* for name in range(children) */
    QI_SYNTAX_WHILE,  /* its condition lies between it and its block */
    QI_SYNTAX_DISCARD /* the end of a statement that does not give the formula's value */
} qi_syntax_kind;

typedef struct qi_span {
    const char *start;
    int length;
} qi_span;

typedef struct qi_syntax {
    qi_syntax_kind kind;
    int offset;   /* in the formula, in bytes */
    int children; /* how many of the values before it it takes */
    qi_span name;
    qi_span keyword; /* set when its value is a keyword argument */
    qi_scalar number;
    int targets;
    bool is_method; /* a call that was written as first.name(rest) */
    const char *function;
    size_t block, end; /* the items that a loop repeats */
} qi_syntax;

/* The tree in postfix order, so that it is evaluated with a stack and no recursion. */
typedef struct qi_parsed {
    qi_syntax *items;
    size_t count;
    size_t capacity;
    bool writes; /* whether any statement changes an array in place */
} qi_parsed;

/* The tree points into `formula`. Free parsed->items whether or not it succeeds. On failure
 * `offset` is the place of the fault. */
bool qi_parse(const char *formula, qi_parsed *parsed, qi_error *error, int *offset);

static inline bool qi_span_is(qi_span span, const char *word)
{
    /* Most words are told apart by their first letter, which saves a call. */
    return (!span.length || *span.start == *word) &&
           strncmp(word, span.start, (size_t)span.length) == 0 && !word[span.length];
}

#endif
