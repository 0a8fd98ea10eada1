/* Writes the OpenCL C of an arranged plan. */
#ifndef QI_CODEGEN_SOURCE_H
#define QI_CODEGEN_SOURCE_H

#include "base/text.h"
#include "codegen/plan.h"

const char *qi_kernel_name(const qi_plan *plan);
void qi_write_kernel(const qi_plan *plan, qi_text *source);

/* Writes the functions that give these steps; array/reader.h describes them. */
void qi_write_reader(const qi_plan *plan, const int *steps, int count, qi_text *source);

#endif
