/* OpenCL's own handles, both ways. This is the only header that includes OpenCL's, and quern.h does
 * not include it.
 *
 * Quern takes its own reference to what you give it. What it gives you is borrowed for as long as
 * its handle lives, and is NULL after an error. */
#ifndef QUERN_OPENCL_H
#define QUERN_OPENCL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <quern/context.h>
#include <quern/kernel.h>
#include <quern/profile.h>

/* A context on your queue, and on its OpenCL context and device. On an out-of-order queue a barrier
 * follows each of Quern's commands; put one after yours before Quern uses their results. `options`
 * may be NULL, and its `device` is ignored. */
QN_API qn_context *qn_open_cl_queue(cl_command_queue queue, const qn_context_options *options);
/* A context with a queue of its own in your OpenCL context. */
QN_API qn_context *qn_open_cl_context(cl_context context, cl_device_id device,
                                      const qn_context_options *options);

/* An array in row order over your buffer. Writes to the array land in the buffer. Evaluate the
 * results that depend on the array before you write to the buffer yourself. */
QN_API qn_array qn_array_from_cl(qn_context *ctx, cl_mem memory, qn_dtype dtype, qn_shape shape);
QN_API qn_buffer qn_buffer_from_cl(qn_context *ctx, cl_mem memory);
QN_API qn_event qn_event_from_cl(qn_context *ctx, cl_event event);

QN_API cl_context qn_cl_context(qn_context *ctx);
QN_API cl_device_id qn_cl_device(qn_context *ctx);
QN_API cl_command_queue qn_cl_queue(qn_context *ctx);

/* Starts computing `a`, and gives its buffer, which may be longer than the array. The array must be
 * in row order without gaps, from the start of its storage; take a qn_copy of any other. From then
 * on it behaves like an array from qn_array_from_cl. */
QN_API cl_mem qn_array_cl(qn_array a);
QN_API cl_mem qn_buffer_cl(qn_buffer buffer);
QN_API cl_mem qn_image_cl(qn_image image);
QN_API cl_sampler qn_sampler_cl(qn_sampler sampler);
QN_API cl_program qn_program_cl(qn_program program);
/* After this call Quern sets all the kernel's arguments anew at each launch, so you may set them
 * for launches of your own. */
QN_API cl_kernel qn_kernel_cl(qn_kernel kernel);
QN_API cl_event qn_event_cl(qn_event event);

/* An array that two libraries use at once. Set `size` to sizeof(qn_cl_view). */
typedef struct qn_cl_view {
    size_t size;
    cl_mem memory;
    qn_dtype dtype;
    qn_shape shape;
    int64_t offset; /* of the first element; this and the strides are counted in elements */
    int64_t strides[QN_MAX_RANK];
    /* For an import; it may be NULL. It is called once, when Quern needs the buffer no longer or
     * the import has failed, and must not call into the context. */
    void (*release)(void *user);
    void *user;
} qn_cl_view;

/* Like qn_array_from_cl and qn_array_cl, but for a view with any offset and strides. An import
 * whose elements may overlap cannot be written, and a view that cannot be written cannot be
 * exported. The context keeps such an array's storage alive until a call of qn_cl_detach_readers
 * finds that nothing else in Quern uses it. */
QN_API qn_array qn_array_import_cl(qn_context *ctx, const qn_cl_view *view);
QN_API qn_status qn_array_export_cl(qn_array a, qn_cl_view *view);
/* Call this before you queue writes of your own to imported or exported arrays, so that lazy
 * results still see the old contents. It starts the pending results that read those arrays, or
 * gives them a copy where that takes less memory. It does not wait, and in a routine's body it does
 * nothing. */
QN_API qn_status qn_cl_detach_readers(qn_context *ctx);

#endif
