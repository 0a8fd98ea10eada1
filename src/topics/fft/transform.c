/* Chooses the engine for a complex transform, and holds what the engines share. */
#include "topics/fft/transform.h"

#include "array/schedule.h"

#include <quern/view.h>

bool qi_is_smooth(int64_t length, int largest)
{
    for (int factor = 2; factor <= largest && length > 1; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

int64_t qi_fast_length(int64_t least)
{
    int64_t best = qi_power_above(qi_max(least, 2));
    for (int64_t fives = 2; fives < best; fives *= 5)
        for (int64_t odd = fives; odd < best; odd *= 3)
            best = qi_min(best, odd * qi_power_above(qi_divide_up(least, odd)));
    return best;
}

qi_buffer *qi_take_buffer(qn_array a)
{
    qi_node *node = qi_read(a.context, a);
    qi_buffer *buffer = node ? qi_computed(a.context, node, NULL) : NULL;
    qi_node_release(node);
    qn_free(a);
    return buffer;
}

qn_array qi_resize_axis(qn_array a, int axis, int64_t length)
{
    qn_shape rest = qn_shape_of(a);
    if (qi_status(a.context) || length <= rest.dims[axis])
        return qn_slice(a, axis, 0, length, 1);
    rest.dims[axis] = length - rest.dims[axis];
    qn_array zeros = qn_zeros(a.context, qn_dtype_of(a), rest);
    return qn_concatenate((const qn_array[]){a, zeros}, 2, axis);
}

qi_buffer *qi_transform_complex(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    if (!input)
        return NULL;
    return qi_is_smooth(transform->length, QI_LARGEST_RADIX)
               ? qi_transform_smooth(ctx, transform, input)
               : qi_transform_chirp(ctx, transform, input);
}
