/* What the parts of `quern run` share. */
#ifndef QUERN_CLI_RUN_H
#define QUERN_CLI_RUN_H

#include "values.h"

enum { MOST_PARAMETERS = 256, MOST_NUMBERS = 512 };

/* One of the kernel's parameters, and what the command line gives it. */
typedef struct binding {
    qn_parameter_info parameter;
    const char *text;   /* its value, or NULL */
    const char *output; /* the file to save it in, or NULL */
    qn_array array;     /* its value as an array, where it is one */
    qn_array before;    /* the same before the kernel wrote to it, for repeats */
    bool is_used;       /* a later formula names it */
    bool is_packed;     /* rows of numbers were made structs, and `array` holds their bytes */
    bool is_padded;     /* rows of three were made rows of four, for float3 and its like */
    long bits;          /* of a PNG that it is saved in, or 0 */
    qn_image image;
    qn_arg argument;
    double numbers[MOST_NUMBERS];
} binding;

typedef struct invocation {
    qn_context *ctx;
    const char *path;
    qn_kernel kernel;
    values words;
    binding *bindings;
    size_t count;
} invocation;

static inline bool is_image(const binding *b)
{
    return b->parameter.kind == QN_PARAMETER_IMAGE_2D || b->parameter.kind == QN_PARAMETER_IMAGE_3D;
}

static inline bool is_pointer(const binding *b)
{
    return b->parameter.kind == QN_PARAMETER_GLOBAL || b->parameter.kind == QN_PARAMETER_CONSTANT;
}

/* The parameter whose name is the first `length` bytes of `name`, or NULL. */
binding *find_binding(const invocation *s, const char *name, size_t length);
/* Raises "'global int *v' " and the rest. */
void refuse_binding(const invocation *s, const binding *b, qn_status status, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));

/* Reads the values in their order on the command line, and makes the arguments. Written images
 * that have no value are left for make_default_images. */
void bind_values(invocation *s);
/* `extent` is for the case that no image is read; its rank is 0 if there is none. */
void make_default_images(invocation *s, qn_grid extent);

/* The array in the parameter's element type, unless that would lose a whole number. */
qn_array convert_elements(const invocation *s, const binding *b, qn_array a);
/* Between rows with a number for each of a struct's, and the structs' bytes. */
qn_array pack_structs(const invocation *s, const binding *b, qn_array rows);
qn_array unpack_structs(const invocation *s, const binding *b);

#endif
