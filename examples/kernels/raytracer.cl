/* Traces spheres on a chequered floor, with shadows and reflections. */
#include "rays.cl"

#define SAMPLES 3 /* along each side of a pixel */

float3 sky(float3 direction)
{
    return mix((float3)(0.85f, 0.88f, 0.92f), (float3)(0.15f, 0.35f, 0.8f),
               sqrt(clamp(direction.y, 0.0f, 1.0f)));
}

float3 trace(ray r, constant sphere *spheres, int count, float3 sun, int bounces)
{
    float3 light = 0;
    float weight = 1, reach, ignored;
    for (int bounce = 0; bounce <= bounces; bounce++) {
        const int hit = first_hit(r, spheres, count, &reach);
        if (hit == NOTHING)
            return light + weight * sky(r.direction);
        const float3 point = r.origin + reach * r.direction;
        float3 normal = (float3)(0, 1, 0);
        float3 colour = (int)(floor(point.x) + floor(point.z)) & 1 ? 0.75f : 0.2f;
        float mirror = 0.15f;
        if (hit != FLOOR) {
            normal = normalize(point - spheres[hit].centre);
            colour = spheres[hit].colour;
            mirror = spheres[hit].mirror;
        }
        const ray to_sun = {point + NEAR * normal, sun};
        const float lit = first_hit(to_sun, spheres, count, &ignored) < 0;
        const float3 reflected = r.direction - 2 * dot(r.direction, normal) * normal;
        const float glint = lit * pown(fmax(dot(reflected, sun), 0.0f), 80);
        const float3 surface =
            colour * (1 - mirror) * (0.15f + lit * fmax(dot(normal, sun), 0.0f)) + glint;
        const float haze = 1 - exp(-reach * reach / 2000);
        light += weight * mix(surface, sky(r.direction), haze);
        weight *= mirror * (1 - haze);
        r = (ray){to_sun.origin, reflected};
    }
    return light;
}

/* The camera looks along z, a little downwards. */
kernel void render(global float *picture, constant sphere *spheres, int count, float3 eye, float3 sun,
                   int bounces)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const float2 size = (float2)(get_global_size(0), get_global_size(1));
    float3 sum = 0;
    for (int i = 0; i < SAMPLES * SAMPLES; i++) {
        const float2 within = ((float2)(i % SAMPLES, i / SAMPLES) + 0.5f) / SAMPLES;
        const float2 place = ((float2)(x, y) + within - size / 2) / size.y;
        const ray r = {eye, normalize((float3)(place.x, -place.y - 0.17f, 1.6f))};
        sum += trace(r, spheres, count, normalize(sun), bounces);
    }
    vstore3(sqrt(sum / (SAMPLES * SAMPLES)), y * get_global_size(0) + x, picture);
}
