/* Lesson 4: time the host against the device, with events. */
#include <math.h>
#include <quern/quern.h>
#include <stdio.h>
#include <time.h>

enum { COUNT = 1 << 21 };
static float x[COUNT], on_host[COUNT], on_device[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)i / COUNT;
    clock_t start = clock();
    for (int i = 0; i < COUNT; i++)
        on_host[i] = sinf(x[i]) * expf(-x[i]);
    printf("host loop  %8.3f ms\n", 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC);

    qn_context *ctx = qn_open(NULL);
    qn_event upload = qn_event_begin(ctx);
    qn_array a = qn_from_host(ctx, QN_F32, QN_SHAPE(COUNT), x, sizeof x);
    qn_event_end(upload);

    qn_free(qn_eval(QN_EXPR("sin(a) * exp(-a)", a))); /* the first run compiles */
    qn_event kernel = qn_event_begin(ctx);
    qn_array y = qn_eval(QN_EXPR("sin(a) * exp(-a)", a)); /* without qn_eval, nothing would start */
    qn_event_end(kernel);

    qn_event download = qn_event_begin(ctx);
    qn_to_host(y, QN_F32, on_device, sizeof on_device);
    qn_event_end(download);
    printf("upload     %8.3f ms\nkernel     %8.3f ms\ndownload   %8.3f ms\n", qn_event_ms(upload),
           qn_event_ms(kernel), qn_event_ms(download));

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += !(fabsf(on_device[i] - on_host[i]) < 1e-5f);
    return qn_close(ctx) != QN_OK || wrong;
}
