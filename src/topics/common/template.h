/* A kernel that reads pending work through a reader, and whose result goes through an epilogue. */
#ifndef QI_COMMON_TEMPLATE_H
#define QI_COMMON_TEMPLATE_H

#include "array/reader.h"
#include "topics/common/kernels.h"

typedef struct qi_template {
    qi_text source;    /* starts with index_t, and all that array/reader.h lists */
    qi_arguments args; /* starts with those of READER_PARAMETERS and WRITER_PARAMETERS */
    bool wide;         /* index_t has 64 bits */
    qi_reader reader;
    qi_epilogue epilogue;
} qi_template;

/* From the body of a template primitive, once its other inputs have been computed. The widths are
 * those of read0_wide and write0_wide. Close it whether or not this succeeds. */
bool qi_template_open(qi_template *kernel, qn_array input, int read_width, int64_t result_size,
                      int write_width);
void qi_template_close(qi_template *kernel);

#endif
