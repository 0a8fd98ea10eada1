/* Checked launches of a user's kernel, and the same launches as bare OpenCL calls. */
#include <dlfcn.h>
#include <quern/opencl.h>
#include <quern/quern.h>
#include <string.h>

QN_API qn_kernel bench_launch_kernel(qn_context *ctx)
{
    return qn_kernel_from_source(ctx,
                                 "kernel void add(global float *sum, global const float *b,\n"
                                 "                float factor, uint n) {\n"
                                 "    size_t i = get_global_id(0);\n"
                                 "    if (i < n) sum[i] += factor * b[i];\n"
                                 "}\n",
                                 NULL);
}

static qn_array start_from(qn_array a)
{
    return qn_eval(QN_EXPR("a + 0", a));
}

QN_API qn_array bench_checked_launches(qn_kernel add, qn_array a, qn_array b, int steps)
{
    qn_array sum = start_from(a);
    int64_t n = qn_size(a);
    for (int i = 0; i < steps; i++)
        QN_LAUNCH(add, QN_GRID(n), sum, b, i % 2, n);
    qn_finish(a.context);
    return sum;
}

/* It sets only the argument that changes, as a careful program would. */
QN_API qn_array bench_bare_launches(qn_kernel add, qn_array a, qn_array b, int steps)
{
    __typeof__(clSetKernelArg) *set;
    __typeof__(clEnqueueNDRangeKernel) *launch;
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    void *addresses[] = {dlsym(library, "clSetKernelArg"),
                         dlsym(library, "clEnqueueNDRangeKernel")};
    memcpy(&set, &addresses[0], sizeof set);
    memcpy(&launch, &addresses[1], sizeof launch);

    qn_array sum = start_from(a);
    cl_kernel kernel = qn_kernel_cl(add);
    cl_command_queue queue = qn_cl_queue(a.context);
    const cl_mem buffers[] = {qn_array_cl(sum), qn_array_cl(b)};
    const cl_uint n = (cl_uint)qn_size(a);
    const size_t items = n;
    bool failed = !set || !launch || qn_error(a.context) ||
                  set(kernel, 0, sizeof(cl_mem), &buffers[0]) ||
                  set(kernel, 1, sizeof(cl_mem), &buffers[1]) || set(kernel, 3, sizeof n, &n);
    for (int i = 0; i < steps && !failed; i++) {
        const float factor = (float)(i % 2);
        failed = set(kernel, 2, sizeof factor, &factor) ||
                 launch(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    }
    if (failed)
        qn_error_raise(a.context, QN_ERROR_DEVICE, "a bare launch failed");
    qn_finish(a.context);
    if (library)
        dlclose(library);
    return sum;
}
