/* A ray tracer whose scene is an array of structs. It writes raytracer.png. */
#include "example.h"

enum { WIDTH = 640, HEIGHT = 320, BOUNCES = 4 };

typedef struct sphere {
    qn_float3 centre, colour;
    float radius, mirror;
} sphere;

static const sphere SCENE[] = {
    {{0, 1, 0}, {0.9f, 0.9f, 0.9f}, 1, 0.8f},
    {{-2.1f, 0.7f, -0.5f}, {0.9f, 0.05f, 0.04f}, 0.7f, 0.12f},
    {{2.1f, 0.75f, -0.2f}, {0.04f, 0.2f, 0.9f}, 0.75f, 0.2f},
    {{0.9f, 0.33f, -1.9f}, {1, 0.65f, 0.05f}, 0.33f, 0.2f},
    {{-0.8f, 0.25f, -2.1f}, {0.05f, 0.7f, 0.2f}, 0.25f, 0.15f},
    {{-2.4f, 0.6f, 4}, {0.6f, 0.15f, 0.7f}, 0.6f, 0.2f},
};
enum { SPHERES = sizeof SCENE / sizeof SCENE[0] };

static float pixels[HEIGHT][WIDTH][3];

/* The red, green and blue that the camera sees towards a point of the scene. */
static const float *seen_at(double x, double y, double z)
{
    double scale = 1.6 / (z + 7) * HEIGHT;
    return pixels[(int)(HEIGHT * (0.5 - 0.17) - (y - 1.6) * scale)][(int)(WIDTH * 0.5 + x * scale)];
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    /* The struct is described once. The device confirms its layout, and the program gets it. */
    const qn_field fields[] = {
        QN_FIELD(sphere, centre, "float3"), QN_FIELD(sphere, colour, "float3"),
        QN_FIELD(sphere, radius, "float"), QN_FIELD(sphere, mirror, "float")};
    qn_struct type = qn_struct_create(ctx, "sphere", sizeof(sphere), fields, 4);
    qn_program_options options = {.size = sizeof options, .structs = &type, .struct_count = 1};
    qn_program program = qn_program_from_file(ctx, EXAMPLES_DIR "/kernels/raytracer.cl", &options);

    qn_buffer scene = qn_buffer_of_structs(type, SCENE, SPHERES);
    qn_array picture = qn_empty(ctx, QN_F32, QN_SHAPE(HEIGHT, WIDTH, 3));
    QN_LAUNCH(qn_program_kernel(program, "render"), QN_GRID(WIDTH, HEIGHT), picture, scene, SPHERES,
              QN_VECTOR(0, 1.6, -7), QN_VECTOR(-0.6, 1, -0.35), BOUNCES);
    qn_to_host(picture, QN_F32, pixels, sizeof pixels);
    qn_save(picture, "raytracer.png");

    /* The red sphere is red, the mirror shows it, and the blue one shades a light square. */
    const float *red = seen_at(-2.1, 0.7, -0.5), *mirrored = seen_at(-0.74, 0.95, -0.67);
    const float *shaded = seen_at(2.75, 0, -0.2), *sunny = seen_at(2.5, 0, -2.5);
    return end_example(ctx, red[0] > 2 * red[2] && mirrored[0] > 1.3 * mirrored[2] &&
                                shaded[0] < 0.7 * sunny[0]);
}
