/* Where rays meet the scene. The host declares `sphere`, from its own struct. */
#pragma once

#define NOTHING (-1)
#define FLOOR (-2)
#define FAR 1e9f
#define NEAR 1e-3f

typedef struct {
    float3 origin, direction;
} ray;

float distance_to(ray r, sphere s)
{
    const float3 to_centre = s.centre - r.origin;
    const float along = dot(to_centre, r.direction);
    const float3 aside = to_centre - along * r.direction;
    const float half_chord_squared = s.radius * s.radius - dot(aside, aside);
    return half_chord_squared > 0 ? along - sqrt(half_chord_squared) : FAR;
}

/* The index of the nearest sphere, or FLOOR for the plane y = 0, or NOTHING. */
int first_hit(ray r, constant sphere *spheres, int count, float *reach)
{
    int hit = r.direction.y < -1e-4f ? FLOOR : NOTHING;
    *reach = hit == FLOOR ? -r.origin.y / r.direction.y : FAR;
    for (int i = 0; i < count; i++) {
        const float next = distance_to(r, spheres[i]);
        if (next > NEAR && next < *reach) {
            *reach = next;
            hit = i;
        }
    }
    return hit;
}
