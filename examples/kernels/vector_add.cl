/* Adds two vectors. The host defines ELEMENT as float or float4. */
kernel void add(global const ELEMENT *a, global const ELEMENT *b, global ELEMENT *sum, uint n)
{
    const size_t i = get_global_id(0);
    if (i < n)
        sum[i] = a[i] + b[i];
}
