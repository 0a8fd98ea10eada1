/* Turns a picture about its centre, anticlockwise, reading between its pixels through a sampler. */
kernel void turn(read_only image2d_t source, write_only image2d_t target, sampler_t sampler,
                 float degrees)
{
    const int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    const float2 centre = convert_float2(get_image_dim(source)) / 2;
    const float2 offset = convert_float2(pixel) + 0.5f - centre;
    const float cosine = cospi(degrees / 180), sine = sinpi(degrees / 180);
    const float2 turned =
        (float2)(cosine * offset.x - sine * offset.y, sine * offset.x + cosine * offset.y);
    write_imagef(target, pixel, read_imagef(source, sampler, centre + turned));
}
