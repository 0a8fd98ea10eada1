/* Packs values of mixed types into arguments. */
#include <quern/argument.h>

qn_arg qn_arg_array(qn_array a)
{
    return (qn_arg){
        .kind = QN_ARG_ARRAY, .context = a.context, .slot = a.slot, .generation = a.generation};
}

qn_arg qn_arg_context(qn_context *ctx)
{
    return (qn_arg){.kind = QN_ARG_CONTEXT, .context = ctx};
}

qn_arg qn_arg_bool(bool value)
{
    return (qn_arg){.kind = QN_ARG_BOOL, .integer = value};
}

qn_arg qn_arg_int(int64_t value)
{
    return (qn_arg){.kind = QN_ARG_INT, .integer = value};
}

qn_arg qn_arg_uint(uint64_t value)
{
    return (qn_arg){.kind = QN_ARG_UINT, .integer = (int64_t)value};
}

qn_arg qn_arg_real(double value)
{
    return (qn_arg){.kind = QN_ARG_REAL, .real = value};
}

qn_arg qn_arg_complex(double real, double imag)
{
    return (qn_arg){.kind = QN_ARG_COMPLEX, .real = real, .imag = imag};
}

qn_arg qn_arg_null(void)
{
    return (qn_arg){.kind = QN_ARG_NULL};
}

qn_arg qn_arg_bytes(const void *value, size_t bytes)
{
    return (qn_arg){.kind = QN_ARG_BYTES, .data = value, .bytes = bytes};
}

qn_arg qn_arg_vector(const double *values, size_t count)
{
    return (qn_arg){.kind = QN_ARG_VECTOR, .data = values, .bytes = count * sizeof *values};
}

qn_arg qn_arg_struct(qn_struct type, const void *value)
{
    return (qn_arg){QN_ARG_STRUCT, type.context, type.slot, type.generation, .data = value};
}

qn_arg qn_arg_local(int64_t count)
{
    return (qn_arg){.kind = QN_ARG_LOCAL, .integer = count};
}

qn_arg qn_arg_buffer(qn_buffer buffer)
{
    return (qn_arg){QN_ARG_BUFFER, buffer.context, buffer.slot, buffer.generation};
}

qn_arg qn_arg_image(qn_image image)
{
    return (qn_arg){QN_ARG_IMAGE, image.context, image.slot, image.generation};
}

qn_arg qn_arg_sampler(qn_sampler sampler)
{
    return (qn_arg){QN_ARG_SAMPLER, sampler.context, sampler.slot, sampler.generation};
}

qn_arg qn_arg_svm(qn_svm memory)
{
    return qn_arg_svm_at(memory, 0);
}

qn_arg qn_arg_svm_at(qn_svm memory, size_t offset)
{
    return (qn_arg){QN_ARG_SVM, memory.context, memory.slot, memory.generation, .bytes = offset};
}
