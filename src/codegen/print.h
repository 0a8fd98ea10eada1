/* Prints the loop IR as OpenCL C. */
#ifndef QI_CODEGEN_PRINT_H
#define QI_CODEGEN_PRINT_H

#include "codegen/ir.h"

/* Appends the functions that the statements call, and then the statements. */
void qi_print_ir(const qi_ir *ir, qi_text *source);

/* Appends the plan's parameters, with their types or only their names, each after `prefix`. */
void qi_print_parameters(qi_text *out, const qi_plan *plan, bool typed, const char *prefix,
                         const char *separator);

/* Prints a step that reads or writes memory, or gives a position. */
void qi_print_access(qi_writer *writer, const qi_plan *plan, const qi_statement *statement);

#endif
