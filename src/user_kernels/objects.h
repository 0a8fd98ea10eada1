/* The insides of the handles that kernels take besides arrays. */
#ifndef QI_USER_KERNELS_OBJECTS_H
#define QI_USER_KERNELS_OBJECTS_H

#include "runtime/context.h"
#include "user_kernels/types.h"

/* The public handle of that type for a new object; see qi_handle_create. */
#define QI_PUBLIC(type, handle) ((type){(handle).context, (handle).slot, (handle).generation})

/* Starts a public function on the handle's context, and gives the object or NULL. */
static inline void *qi_handle_enter(const char *operation, qi_handle handle,
                                    const qi_handle_kind *kind)
{
    return qi_enter(handle.context, operation) ? qi_handle_get(handle.context, handle, kind) : NULL;
}

/* A described struct, whose layout the device has confirmed. */
typedef struct qi_struct {
    qi_counted counted;
    qn_context *context;
    qi_program *program; /* whose notes hold `table` */
    qi_type_table table;
    qi_kernel_type type;
    qi_text declaration;
} qi_struct;

typedef struct qi_raw_buffer {
    qi_buffer *buffer;
    size_t bytes;
    qi_struct *element; /* NULL for plain bytes */
    void *mapped;
} qi_raw_buffer;

typedef struct qi_image {
    qi_buffer *buffer; /* whose memory is the image */
    int rank;
    int64_t extent[3]; /* x first */
    int64_t padded[3];
    int channels;
    int stored_channels;
    int pixel_type; /* a qn_pixel_type */
} qi_image;

typedef struct qi_svm {
    void *pointer;
    size_t bytes;
    bool is_fine;
    bool is_mapped;
} qi_svm;

/* A sampler's object is its OpenCL handle. */
extern const qi_handle_kind qi_struct_kind, qi_raw_buffer_kind, qi_image_kind, qi_sampler_kind,
    qi_svm_kind;

/* A handle that takes over the reference to `buffer`, which may be NULL after an error. */
qn_buffer qi_raw_buffer_create(qn_context *ctx, qi_buffer *buffer, size_t bytes,
                               qi_struct *element);
bool qi_check_map_flags(qn_context *ctx, uint32_t flags);

/* Lets the kernel follow pointers into any of the context's shared virtual memory. */
bool qi_svm_expose(qn_context *ctx, qi_kernel *kernel);

#endif
