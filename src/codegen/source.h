/* Gives the OpenCL C of an arranged plan. */
#ifndef QI_CODEGEN_SOURCE_H
#define QI_CODEGEN_SOURCE_H

#include "base/text.h"
#include "codegen/plan.h"

const char *qi_kernel_name(const qi_plan *plan);
void qi_write_kernel(const qi_plan *plan, qi_text *source);

/* What a set of functions for another kernel is called. */
typedef struct qi_naming {
    const char *macros;    /* before _PARAMETERS and _ARGUMENTS */
    const char *functions; /* before each one's number */
    const char *prefix;    /* of the parameters; with "", the source also defines index_t */
} qi_naming;

/* A function for each of `steps` that gives its value. With no steps, one that runs the stores. */
void qi_write_functions(const qi_plan *plan, const qi_naming *naming, const int *steps, int count,
                        qi_text *source);
/* The length of the rows, if the stores also get a function of a row and a column; otherwise 0. */
int64_t qi_writer_row_length(const qi_plan *plan);

#endif
