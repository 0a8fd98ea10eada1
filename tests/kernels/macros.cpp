// The macros for kernels, as C++ sees them. It only has to compile.
#include <quern/quern.h>

struct point {
    qn_float3 place;
    unsigned count;
};

qn_array use_every_macro(qn_kernel kernel, qn_array a, qn_buffer buffer, qn_image image,
                         qn_sampler sampler, qn_svm memory, point p, int n)
{
    static_assert(sizeof(point) == 32 && offsetof(point, count) == 16);
    const qn_field fields[] = {QN_FIELD(point, place, "float3"), QN_FIELD(point, count, "uint")};
    qn_struct type = qn_struct_create(a.context, "point", sizeof(point), fields, 2);
    QN_LAUNCH(kernel, QN_GRID(n));
    QN_LAUNCH(kernel, qn_grid_group(QN_GRID(n, 2), QN_GRID(1, 1)), a, buffer, image, sampler, memory,
              QN_VECTOR(n, 0.5), QN_BYTES(p), qn_arg_struct(type, &p), qn_arg_local(4), 1.5f, n);
    qn_array results[2];
    QN_EXPR_ALL(results, 2, "histogram(a, n)", a, n);
    QN_APPLY(kernel, a, 2);
    QN_APPLY_OVER(kernel, qn_range_from(0, n, 2), a);
    return qn_add(QN_REDUCE(kernel, a), QN_REDUCE_OVER(kernel, qn_range_all(), a));
}
