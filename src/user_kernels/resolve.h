/* Learns what the type names of a program mean: from its text where that leaves no doubt, and
 * otherwise by asking the device. */
#ifndef QI_USER_KERNELS_RESOLVE_H
#define QI_USER_KERNELS_RESOLVE_H

#include "runtime/context.h"
#include "user_kernels/types.h"

/* Start one as {source, build_options}. Running out of memory sets `failed`. */
typedef struct qi_resolver {
    const char *source;
    const char *build_options; /* each with a space before it */
    qi_kernel_type *types;
    size_t type_count, type_capacity;
    qi_member *members;
    size_t member_count, member_capacity;
    bool failed;
} qi_resolver;

/* Enters a type, and those of its members. A number or a struct is left with size 0 if only the
 * device can tell. With `of_pointer`, the name is a typedef of a pointer, and stands for its
 * elements. */
void qi_resolve_type(qi_resolver *resolver, const char *name, bool of_pointer);

/* Fills in what was left open, by running a kernel that is built together with the source. What
 * does not compile stays unknown, and is no error. */
bool qi_measure_types(qn_context *ctx, qi_resolver *resolver);

#endif
