/* The arithmetic of quantised operators, on the host for tables and on the device for arrays. It
 * follows LiteRT's reference kernels, down to which factors are worked out in float32. */
#ifndef QI_MODEL_QUANTIZE_H
#define QI_MODEL_QUANTIZE_H

#include "model/operator.h"

/* The real number mantissa * 2^(exponent - 31). */
typedef struct qi_factor {
    int32_t mantissa, exponent;
} qi_factor;

/* Refuses a factor that is not finite, or past 2^22, which no real model has. */
bool qi_factor_of(qi_operation *op, double real, qi_factor *factor);
/* value / 2^shift, to nearest with ties away from zero. */
int64_t qi_shift_rounded(int64_t value, int shift);
/* value * factor, rounded twice: to 31 bits with ties up, and then by qi_shift_rounded. */
int32_t qi_scale_value(int32_t value, qi_factor factor);
/* The same for an array of int32. */
qn_array qi_scale(qn_array values, qi_factor factor);

/* The factors that take the sums of a layer's output channels to its results. */
typedef struct qi_channel_factors {
    bool rounds_once; /* round(sum * factor) in doubles, as fully connected layers do */
    int32_t words[3]; /* the mantissa, its low word if it rounds once, and the exponent */
    qi_tensor *table; /* those words for each channel, of shape (3, channels), if they differ */
} qi_channel_factors;

/* Set `rounds_once` first. `weights` has one scale, or one for each channel. */
bool qi_channel_factors_prepare(qi_operation *op, qi_channel_factors *factors,
                                const qi_tensor *input, const qi_tensor *weights);
qn_array qi_scale_channels(qn_array sums, const qi_channel_factors *factors);

/* The range that results are held to: of real numbers, or of a quantised result's own steps. */
typedef struct qi_range {
    double low, high;
} qi_range;

qi_range qi_range_of_type(qn_dtype dtype);
/* The range in the first output's terms of these real numbers, which may be infinite. */
qi_range qi_range_between(const qi_operation *op, float low, float high);
/* The same for the fused activation in that field of the options. */
bool qi_range_of_activation(qi_operation *op, int field, qi_range *range);
/* Holds values to the range, and gives them the first output's type. */
qn_array qi_clamp(const qi_operation *op, qn_array values, qi_range range);
/* The same, after the zero point of a quantised output is added. */
qn_array qi_finish_result(const qi_operation *op, qn_array values, qi_range range);

/* A quantised tensor less its zero point, as int32. */
qn_array qi_centred(qn_context *ctx, const qi_tensor *tensor);
/* The float32 numbers that a real tensor stands for. */
qn_array qi_real_values(qn_context *ctx, const qi_tensor *tensor);
/* The first output's nearest steps to float32 numbers, or those numbers if it is not quantised. */
qn_array qi_from_real(const qi_operation *op, qn_array values);

/* A function of one byte is a table of its 256 results, which the host works out. `function` gets
 * an input's step as it is stored, and its result is held to the first output's type. */
qi_tensor *qi_tabulate(qi_operation *op, const qi_tensor *input,
                       double (*function)(const void *state, int32_t step), const void *state);
qn_array qi_look_up(qn_context *ctx, const qi_tensor *table, const qi_tensor *input);

#endif
