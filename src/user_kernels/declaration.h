/* Reads C declarations: those of parameters, of members and of typedefs. */
#ifndef QI_USER_KERNELS_DECLARATION_H
#define QI_USER_KERNELS_DECLARATION_H

#include "user_kernels/tokens.h"

#include <quern/kernel.h>

enum { QI_NAME_ROOM = 128 };

typedef struct qi_declaration {
    char type[QI_NAME_ROOM]; /* "uint" for `unsigned int`; "struct tag"; "struct" without a tag */
    const char *body;        /* the brace that opens a struct's members, if they are given here */
    qn_parameter_kind space; /* a pointer's; QN_PARAMETER_VALUE where none is named */
    bool is_const;
    bool is_writable; /* write_only or read_write */
    qi_word name;
    int stars;
    bool is_array;
    bool has_attribute; /* one that `type` does not account for */
} qi_declaration;

/* Each reads its part and moves `word` past it. False for what it does not understand. */
bool qi_read_specifiers(qi_word *word, qi_declaration *declaration);
bool qi_read_declarator(qi_word *word, qi_declaration *declaration);

/* Reads the next of a list of parameters and its comma. Start with qi_first_parameter; the list is
 * over when the word's length is 0. */
qi_word qi_first_parameter(const char *parameters);
bool qi_read_parameter(qi_word *word, qi_declaration *declaration);
/* The number of parameters, or -1 if one cannot be read. */
int qi_count_parameters(const char *parameters);

#endif
