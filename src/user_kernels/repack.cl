/* Copies pixels between buffers that differ in size, channels or type. A pixel outside the source
 * repeats its edge.
 *
 * The preamble defines FROM, TO, LOAD(index), STORE(index, value), CONVERT(value) and
 * FROM_FLOAT(value). A size is width, height, depth and channels. Each channel of `map` is the
 * source's channel, or below zero to take that of `constants`. */
kernel void repack_pixels(global const FROM *from, int4 from_size, global TO *to, int4 to_size,
                          int4 map, float4 constants, float scale)
{
    const size_t pixel = get_global_id(0), row = pixel / to_size.x;
    const int x = pixel - row * to_size.x, y = row % to_size.y, z = row / to_size.y;
    if (z >= to_size.z)
        return;
    const size_t source =
        ((size_t)z * from_size.y + min(y, from_size.y - 1)) * from_size.x + min(x, from_size.x - 1);
    for (int channel = 0; channel < to_size.w; channel++) {
        const size_t place = pixel * to_size.w + channel;
        if (map.x >= 0)
            STORE(place, CONVERT(LOAD(source * from_size.w + map.x)));
        else
            STORE(place, FROM_FLOAT(constants.x));
        map = map.yzwx;
        constants = constants.yzwx;
    }
}
