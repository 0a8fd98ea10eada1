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
