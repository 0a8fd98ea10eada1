/* What the parts of `quern run` share. */
#ifndef QUERN_CLI_RUN_RUN_H
#define QUERN_CLI_RUN_RUN_H

#include "analysis/usage.h"
#include "values.h"

enum { MOST_PARAMETERS = 256, MOST_NUMBERS = 512 };

/* One of --global, --local and --offset. */
typedef struct size_option {
    const char *name, *text;
    qn_grid sizes; /* of rank 0 if it is not given, and until a formula has been computed */
} size_option;

typedef struct request {
    const char *kernel, *device, *build_options, *parameters;
    size_option global, local, offset;
    word_list outputs, defines, folders, image_types;
    long repeat;
    bool stats, round_up;
} request;

/* One of the kernel's parameters, and what the command line gives it. */
typedef struct binding {
    qn_parameter_info parameter;
    bool is_changed;    /* the kernel may really write to it, and does not only lack a `const` */
    const char *text;   /* its value, or NULL */
    const char *output; /* the file to save it in, or NULL */
    qn_array array;     /* its value as an array, where it is one */
    qn_array before;    /* the same before the kernel wrote to it, for repeats */
    bool is_used;       /* another formula names it */
    bool is_packed;     /* rows of numbers were made structs, and `array` holds their bytes */
    bool is_padded;     /* rows of three were made rows of four, for float3 and its like */
    struct record_file *records; /* that its structs came from, or NULL */
    long bits;                   /* of a PNG that it is saved in, or 0 */
    uint32_t pixel_calls;        /* that the kernel makes on an image */
    qn_pixel_type pixel_type;    /* from --image-type, or QN_PIXEL_DEFAULT */
    qn_image image;
    qn_arg argument;
    double numbers[MOST_NUMBERS];
} binding;

typedef struct invocation {
    qn_context *ctx;
    const char *path;
    qn_kernel kernel;
    qn_kernel_info info;
    arena memory;
    kernel_source source;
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

/* Functions that give an int give an exit status. */

/* words.c */

/* The parameter whose name is the first `length` bytes of `name`, or NULL. */
binding *find_binding(const invocation *s, const char *name, size_t length);
/* Whether a VALUE, which may be NULL, is a formula with this name in it. */
bool mentions(const char *text, const char *name);
/* Gives each parameter its text and its file. If one has no value, prints a command to fill in. */
int match_words(const command *self, const request *r, invocation *s);

/* bind.c */

/* Raises "'global int *v' " and the rest. */
void refuse_binding(const invocation *s, const binding *b, qn_status status, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));
/* Reads the values and makes the arguments. Written images that have no value are left for
 * make_default_images. */
void bind_values(invocation *s);
/* A VALUE that may be a list without its brackets. */
qn_array read_list(invocation *s, const char *text, size_t known);

/* images.c */

/* Reads --image-type, and asks for it where the kernel's calls do not tell an image's type. */
int settle_image_types(const command *self, const request *r, invocation *s,
                       const kernel_usage *usage);
void bind_image(const invocation *s, binding *b);
/* `extent` is for the case that no image is read; its rank is 0 if there is none. */
int make_default_images(const command *self, invocation *s, qn_grid extent);
/* Tells the types that were chosen. */
void report_images(const invocation *s);

/* convert.c */

/* The array in the parameter's element type, unless that would lose a whole number. */
qn_array convert_elements(const invocation *s, const binding *b, qn_array a);
/* The same for any type. */
qn_array convert_to(const invocation *s, const binding *b, qn_array a, qn_dtype dtype);
/* Between rows with a number for each of a struct's, and the structs' bytes. */
qn_array pack_structs(const invocation *s, const binding *b, qn_array rows);
qn_array unpack_structs(const invocation *s, const binding *b);

/* records.c */

/* Sets b->records if its text names a .npy file of records, and then gives their structs' bytes. */
bool load_records(invocation *s, binding *b, qn_array *bytes);
/* Saves the structs as records like those that they came from. */
void save_records(const invocation *s, const binding *b);

/* grid.c */

/* Reads plain numbers now, and leaves a formula for compute_sizes. Needs no device. */
int parse_sizes(const command *self, size_option *option_given);
int compute_sizes(const command *self, invocation *s, size_option *option_given);
/* What the kernel does. After bind_values, that takes account of its arguments' values. */
kernel_usage study_kernel(invocation *s, const request *r, bool has_values);
/* Completes the grid from what the kernel does, and tells what it chose. */
int choose_grid(const command *self, const request *r, invocation *s, qn_grid *grid);

/* guard.c */

/* On a CPU a kernel runs inside this process, and a bad index can end it. This forks, and gives
 * true in the child, which does the work. The parent waits, explains a crash, and gives false with
 * the exit *status. Call it before OpenCL is loaded. */
bool start_guarded(int *status);
/* From now on, a crash is blamed on this kernel. */
void guard_kernel(const char *name, qn_grid grid);

/* Such as "640,480". */
size_text show_sizes(const int64_t *sizes, int rank);

#endif
