/* Decides whether a matrix can be gathered, and gives all ranks one solution of it. */
#include "gathered.h"

/* Of the dense matrix: one is gathered, and the solver makes four. */
enum { COPIES = 5 };

bool qc_can_gather(qn_cluster *cluster, qn_shape shape, qn_dtype dtype, int64_t most_elements)
{
    qn_device_info device = {sizeof device};
    qn_context_device(cluster->ctx, &device);
    double elements = (double)shape.dims[0] * (double)shape.dims[1];
    double bytes = elements * (double)qn_dtype_size(dtype);
    qc_word fits = {.bits = elements <= (double)most_elements &&
                            bytes <= (double)device.max_buffer_bytes &&
                            COPIES * bytes <= (double)device.memory_bytes};
    return qc_combine(cluster, qc_step("room", 0), &(qc_values){QC_MIN, QC_UNSIGNED, &fits, 1}) &&
           fits.bits;
}

qn_array qc_take_first_solution(qn_cluster *cluster, qn_array x, qn_solve_result *result)
{
    qc_word words[] = {{.bits = result->method},    {.bits = result->reason},
                       {.bits = result->converged}, {.bits = result->ill_conditioned},
                       {.bits = result->scaling},   {result->relative_residual},
                       {result->condition},         {result->error_bound}};
    qc_tell(cluster, 0, words, QC_COUNT(words));
    result->method = (qn_solve_method)words[0].bits;
    result->reason = (qn_solve_reason)words[1].bits;
    result->converged = words[2].bits;
    result->ill_conditioned = words[3].bits;
    result->scaling = (uint32_t)words[4].bits;
    result->relative_residual = words[5].real;
    result->condition = words[6].real;
    result->error_bound = words[7].real;
    return qn_cluster_broadcast(cluster, x, 0);
}
