/* OpenCL calls that ask about a built program and its kernels. See calls.h for the conventions. */
#ifndef QI_DRIVER_REFLECTION_H
#define QI_DRIVER_REFLECTION_H

#include "driver/calls.h"

/* Adds the names of the program's kernels, with ';' between them. */
int qi_cl_kernel_names(qi_cl_program program, qi_text *names);

typedef struct qi_cl_kernel_facts {
    unsigned parameter_count;
    size_t required_group[3];
    size_t preferred_multiple;
    uint64_t local_bytes;
    uint64_t max_constant_bytes; /* the device's */
} qi_cl_kernel_facts;

/* Ask before any argument is set, since `local` arguments count towards local_bytes. */
int qi_cl_kernel_read(qi_cl_kernel kernel, qi_cl_device device, qi_cl_kernel_facts *facts);

enum { QI_CL_NO_PARAMETER_INFO = -19 };

typedef struct qi_cl_parameter {
    const char *qualifiers; /* such as "global const " or "read_only " */
    bool is_pointer;
    qi_text type; /* as the driver spells it */
    qi_text name;
} qi_cl_parameter;

/* Free both texts whether or not this succeeds. */
int qi_cl_parameter_read(qi_cl_kernel kernel, unsigned index, qi_cl_parameter *parameter);

#endif
