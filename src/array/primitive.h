/* Applies a primitive to arrays. The results are lazy. */
#ifndef QI_ARRAY_PRIMITIVE_H
#define QI_ARRAY_PRIMITIVE_H

#include "array/array.h"

typedef struct qi_spec {
    qn_dtype dtype;
    qn_shape shape;
} qi_spec;

/* The caller has checked the inputs, and worked out the type and shape of each output. The
 * parameters are copied and compared as bytes, so zero their padding. An output without elements
 * needs no call, so a body with one output never sees an empty one. After an error the outputs are
 * empty handles. */
bool qi_apply_primitive(qn_context *ctx, const qi_primitive *primitive, const void *parameters,
                        size_t parameter_bytes, const qn_array *inputs, int input_count,
                        const qi_spec *specs, qn_array *outputs, int output_count);

/* The same for parameters that point into `call->attachment`. Its schedule is planned anew at each
 * evaluation, so pass what can be an array as an input. */
bool qi_apply_attached(qn_context *ctx, const qi_application *call, const qn_array *inputs,
                       const qi_spec *specs, qn_array *outputs);

#endif
