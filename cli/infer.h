/* What the parts of `quern infer` share. Those that take a context raise their errors on it. */
#ifndef QUERN_CLI_INFER_H
#define QUERN_CLI_INFER_H

#include "command.h"
#include "json.h"
#include "plugins/plugins.h"

enum { MOST_PORTS = 256, MOST_CHANNELS = 4 };

typedef struct infer_request {
    const char *model, *input, *output, *device, *labels, *video_format;
    long top, frames; /* -1 if they were not given */
    long repeat;
    double threshold;
    int mean_count, std_count; /* 0 if they were not given */
    float mean[MOST_CHANNELS], std[MOST_CHANNELS];
    bool json, live, stats;
} infer_request;

typedef enum task { TASK_OTHER, TASK_CLASSIFY, TASK_DETECT, TASK_SEGMENT } task;

/* A class with its score, a box with its class and score, or a class with its share of a mask. */
typedef struct finding {
    int64_t index;
    double score;
    int64_t pixels;
    const float *box;
} finding;

/* A model that is ready to run, and what it found last. */
typedef struct inference {
    const infer_request *request;
    qn_context *ctx;
    qn_model model;
    size_t input_count, output_count;
    qn_tensor_info inputs[MOST_PORTS], outputs[MOST_PORTS];
    task task;
    int64_t class_count; /* 0 if the outputs do not show it */
    char **labels;       /* by class; some may be NULL */
    int64_t label_count;

    /* From a picture to the model's input: see infer_input.c. */
    qn_array gain, offset;
    qn_routine from_picture; /* that work and the model, as one */

    qn_array results[MOST_PORTS];
    finding *findings;
    size_t finding_count;
    float *boxes;
    int32_t *mask; /* of the size that the output has */
} inference;

void infer_raise(qn_context *ctx, qn_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Its table of functions, or NULL after an error that names the packages. */
const void *load_plugin(qn_context *ctx, const char *name, const char *packages);

/* infer_input.c */

/* Any picture as uint8 of shape (rows, columns, 3). */
qn_array as_rgb(qn_array loaded);
/* Gets ready for pictures, and says so where it has to guess. */
void prepare_for_pictures(inference *self);
/* Resizes and normalises one, and sets `results`. */
void run_on_picture(inference *self, qn_array rgb);

/* infer_labels.c */

/* From --labels, or else from the model. */
void read_labels(inference *self);
/* NULL if the class has none. */
const char *label_of(const inference *self, int64_t index);
void free_labels(inference *self);

/* infer_findings.c */

void recognise_task(inference *self);
/* Reads `results` back, and fills `findings`, best first. */
void gather_findings(inference *self);
void free_findings(inference *self);
void print_findings(const inference *self);
/* Adds them to an object. */
void add_findings(const inference *self, json_t *object);

/* infer_draw.c */

void draw_findings(const inference *self, picture *canvas);

/* infer_video.c */

void infer_video(inference *self);

#endif
