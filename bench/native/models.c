/* Quern's side of the model workloads. */
#include <quern/quern.h>

/* Runs a model of one input and up to four outputs, waits, and gives one of them. */
QN_API qn_array bench_model(qn_model model, qn_array input, size_t wanted)
{
    qn_array outputs[4] = {{0}};
    size_t count = qn_model_output_count(model);
    count = count < 4 ? count : 4;
    qn_model_run(model, &input, 1, outputs, count);
    qn_finish(model.context);
    return outputs[wanted];
}
