/* Filters on RGBA float images. None checks its bounds: the images are padded to whole groups. */
constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

#define PIXEL ((int2)(get_global_id(0), get_global_id(1)))

/* The mean of the pixels up to `radius` steps away. `last` is the last pixel before the padding. */
kernel void blur(read_only image2d_t source, write_only image2d_t target, int2 step, int radius,
                 int2 last)
{
    float4 sum = 0;
    for (int i = -radius; i <= radius; i++)
        sum += read_imagef(source, EDGE, min(PIXEL + i * step, last));
    write_imagef(target, PIXEL, sum / (2 * radius + 1));
}

/* Moves each pixel away from its blurred self. */
kernel void sharpen(read_only image2d_t source, read_only image2d_t blurred,
                    write_only image2d_t target, float amount)
{
    const float4 pixel = read_imagef(source, EDGE, PIXEL);
    write_imagef(target, PIXEL, pixel + amount * (pixel - read_imagef(blurred, EDGE, PIXEL)));
}

kernel void tint(read_only image2d_t source, write_only image2d_t target, float4 gain)
{
    write_imagef(target, PIXEL, gain * read_imagef(source, EDGE, PIXEL));
}
