/* Finds out from a kernel's source what it does with its parameters and its ids.
 *
 * The kernel and the functions that it calls are run on descriptions of numbers (see affine.h) in
 * place of numbers. Both sides of every branch are taken, and a loop is repeated until the
 * descriptions of its variables stay the same. */
#ifndef QUERN_CLI_ANALYSIS_USAGE_H
#define QUERN_CLI_ANALYSIS_USAGE_H

#include "affine.h"
#include "tokens.h"

enum { MOST_FOLLOWED_PARAMETERS = 64 };

/* Which of read_imagef, read_imagei and read_imageui, or of the same writes, meet an image. */
typedef enum pixel_calls { FLOAT_CALLS = 1, INT_CALLS = 2, UINT_CALLS = 4 } pixel_calls;

/* What is known of an argument beforehand. */
typedef struct argument_facts {
    bool is_memory;        /* a pointer or an image */
    int64_t element_bytes; /* of a pointer; 0 if unknown */
    affine lanes[3];       /* a number's value, or a vector's first three */
} argument_facts;

/* One place in the source that reads or writes a parameter. */
typedef struct memory_access {
    int parameter;
    bool is_write;
    int64_t bytes; /* that it moves through a pointer */
    affine at[3];  /* the address in bytes, or an image's coordinates */
} memory_access;

typedef struct kernel_usage {
    bool is_known;       /* false if the source could not be followed; the rest is then unset */
    uint32_t dimensions; /* bit d is set if an id along dimension d is asked for */
    bool has_doubtful_dimensions; /* they depend on a variable, or on the driver */
    bool uses_groups;             /* it has local memory, or asks about its group */
    int64_t smallest_local_array; /* that it declares itself, in elements; 0 without one */
    uint64_t written;             /* a bit for each parameter that may be written */
    uint32_t pixel_calls[MOST_FOLLOWED_PARAMETERS];
    memory_access *accesses;
    size_t access_count;
} kernel_usage;

/* A program's tokens under each assumption about the driver that makes a difference. */
typedef struct kernel_source {
    int version_count;
    const token *versions[2];
} kernel_source;

/* `text` has its includes in place. */
kernel_source read_source(arena *memory, const char *text, const char *build_options);

/* `group` is the group size, or zeros where that is not settled. */
kernel_usage find_usage(arena *memory, const kernel_source *source, const char *kernel,
                        const argument_facts *arguments, size_t count, const int64_t group[3]);

#endif
