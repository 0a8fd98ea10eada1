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

    /* The red sphere is red, the mirror shows it, and the yellow one shades part of a square. */
    const float *red = pixels[160][150], *mirrored = pixels[146][262];
    const float *shaded = pixels[262][455], *sunny = pixels[258][480];
    return end_example(ctx, red[0] > 2 * red[1] && mirrored[0] > 1.2 * mirrored[1] &&
                                shaded[0] < 0.6 * sunny[0]);
}
