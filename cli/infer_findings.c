/* Reads classes, boxes or a mask from a model's results, and prints them. */
#include "infer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 5, MOST_MASK_CLASSES = 1 << 16 };

static int64_t size_of(const qn_shape *shape)
{
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        size *= shape->dims[axis];
    return size;
}

/* The number of the output with that role, or -1. */
static int output_with(const inference *self, qn_tensor_role role)
{
    for (size_t i = 0; i < self->output_count; i++)
        if (self->outputs[i].role == role)
            return (int)i;
    return -1;
}

void recognise_task(inference *self)
{
    const qn_tensor_info *output = &self->outputs[0];
    const int64_t *dims = output->shape.dims;
    int rank = output->shape.rank;
    bool has_boxes = true;
    for (qn_tensor_role role = QN_TENSOR_BOXES; role <= QN_TENSOR_BOX_COUNT; role++)
        has_boxes &= output_with(self, role) >= 0;
    if (has_boxes)
        self->task = TASK_DETECT;
    if (has_boxes || self->output_count != 1 || rank < 1)
        return;
    bool holds_scores = qn_dtype_kind(output->dtype) == 'f' || output->scale > 0;
    bool is_map = (rank == 3 || rank == 4) && dims[0] == 1 && dims[1] > 1 && dims[2] > 1;
    int64_t depth = rank == 4 ? dims[3] : 1;
    if (holds_scores && dims[rank - 1] == size_of(&output->shape)) {
        self->task = TASK_CLASSIFY;
        self->class_count = dims[rank - 1];
    } else if (is_map && (holds_scores ? depth > 1 : depth == 1)) {
        self->task = TASK_SEGMENT;
        self->class_count = holds_scores ? depth : 0;
    }
}

/* The real numbers that a result stands for; free them. */
static float *read_values(const inference *self, int number)
{
    const qn_tensor_info *output = &self->outputs[number];
    size_t count = (size_t)size_of(&output->shape);
    float *values = allocate_or_exit((count + 1) * sizeof *values);
    memset(values, 0, count * sizeof *values);
    qn_to_host(self->results[number], QN_F32, values, count * sizeof *values);
    for (size_t i = 0; output->scale > 0 && i < count; i++)
        values[i] = (float)((values[i] - (double)output->zero_point) * output->scale);
    return values;
}

static void start_findings(inference *self, int64_t room)
{
    self->findings = allocate_or_exit((size_t)(room + 1) * sizeof *self->findings);
}

static void gather_classes(inference *self)
{
    float *scores = read_values(self, 0);
    start_findings(self, self->class_count);
    for (int64_t i = 0; i < self->class_count; i++)
        self->findings[self->finding_count++] = (finding){i, scores[i]};
    free(scores);
}

static void gather_boxes(inference *self)
{
    int scores_at = output_with(self, QN_TENSOR_BOX_SCORES);
    int64_t rows = size_of(&self->outputs[scores_at].shape);
    float *scores = read_values(self, scores_at);
    float *classes = read_values(self, output_with(self, QN_TENSOR_BOX_CLASSES));
    self->boxes = read_values(self, output_with(self, QN_TENSOR_BOXES));
    int64_t box_count = size_of(&self->outputs[output_with(self, QN_TENSOR_BOXES)].shape) / 4;
    int64_t class_count = size_of(&self->outputs[output_with(self, QN_TENSOR_BOX_CLASSES)].shape);
    start_findings(self, rows);
    for (int64_t i = 0; i < rows && i < box_count && i < class_count; i++) {
        const float *box = self->boxes + 4 * i;
        /* The rows past the last box are all zero. */
        bool is_there = scores[i] != 0 || box[2] != 0 || box[3] != 0;
        if (is_there && scores[i] >= self->request->threshold)
            self->findings[self->finding_count++] =
                (finding){(int64_t)classes[i], scores[i], 0, box};
    }
    free(classes);
    free(scores);
}

static void gather_mask(inference *self)
{
    const int64_t *dims = self->outputs[0].shape.dims;
    size_t pixels = (size_t)(dims[1] * dims[2]), bytes = pixels * sizeof *self->mask;
    qn_array classes = self->results[0];
    if (self->class_count)
        classes = qn_argmax_axes(classes, QN_AXES(3));
    self->mask = allocate_or_exit(bytes);
    if (qn_to_host(classes, QN_I32, self->mask, bytes) != QN_OK)
        return;
    int32_t largest = 0;
    for (size_t i = 0; i < pixels; i++) {
        if (self->mask[i] < 0 || self->mask[i] >= MOST_MASK_CLASSES) {
            infer_raise(self->ctx, QN_ERROR_LIMIT,
                        "the model's mask holds the class %d; save it as it is with -o FILE.npz",
                        self->mask[i]);
            return;
        }
        largest = self->mask[i] > largest ? self->mask[i] : largest;
    }
    start_findings(self, largest + 1);
    for (int32_t index = 0; index <= largest; index++)
        self->findings[index] = (finding){index};
    for (size_t i = 0; i < pixels; i++)
        self->findings[self->mask[i]].pixels++;
    for (int32_t index = 0; index <= largest; index++) {
        finding share = self->findings[index];
        share.score = (double)share.pixels / (double)pixels;
        if (share.pixels)
            self->findings[self->finding_count++] = share;
    }
}

/* Best first, and NaN last. Equal scores keep the model's order. */
static int compare_findings(const void *first, const void *second)
{
    const finding *a = first, *b = second;
    double a_score = fmax(a->score, -INFINITY), b_score = fmax(b->score, -INFINITY);
    if (a_score != b_score)
        return a_score > b_score ? -1 : 1;
    if (a->box)
        return (a->box > b->box) - (a->box < b->box);
    return (a->index > b->index) - (a->index < b->index);
}

void gather_findings(inference *self)
{
    static void (*const GATHER[])(inference *) = {[TASK_CLASSIFY] = gather_classes,
                                                  [TASK_DETECT] = gather_boxes,
                                                  [TASK_SEGMENT] = gather_mask};
    free_findings(self);
    if (self->task == TASK_OTHER || qn_error(self->ctx) != QN_OK)
        return;
    GATHER[self->task](self);
    if (self->finding_count)
        qsort(self->findings, self->finding_count, sizeof *self->findings, compare_findings);
    size_t top = self->request->top > 0 ? (size_t)self->request->top : 0;
    if (!top && self->task == TASK_CLASSIFY)
        top = DEFAULT_TOP;
    if (top && self->finding_count > top)
        self->finding_count = top;
}

void free_findings(inference *self)
{
    free(self->findings);
    free(self->boxes);
    free(self->mask);
    self->findings = NULL;
    self->boxes = NULL;
    self->mask = NULL;
    self->finding_count = 0;
}

static void print_outputs(const inference *self)
{
    for (size_t i = 0; i < self->output_count; i++) {
        const qn_tensor_info *output = &self->outputs[i];
        const char *values = qn_format(self->results[i], NULL);
        if (qn_error(self->ctx) != QN_OK)
            return;
        printf("output%zu '", i);
        print_plain(stdout, output->name, 0);
        printf("': %s of shape (", qn_dtype_name(output->dtype));
        for (int axis = 0; axis < output->shape.rank; axis++)
            printf("%s%lld", axis ? ", " : "", (long long)output->shape.dims[axis]);
        printf(")\n%s\n", values);
    }
}

typedef struct class_name {
    char text[1024];
} class_name;

static class_name name_of(const inference *self, const finding *found)
{
    class_name name;
    const char *label = label_of(self, found->index);
    if (label)
        snprintf(name.text, sizeof name.text, "%s", label);
    else
        snprintf(name.text, sizeof name.text, "class %lld", (long long)found->index);
    return name;
}

static int count_characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

void print_findings(const inference *self)
{
    if (self->task == TASK_OTHER)
        print_outputs(self);
    if (self->task == TASK_DETECT && !self->finding_count)
        tell("no box scores %g or more; --threshold lowers that", self->request->threshold);
    int width = 0;
    for (size_t i = 0; i < self->finding_count; i++)
        width = (int)fmax(width, count_characters(name_of(self, &self->findings[i]).text));
    for (size_t i = 0; i < self->finding_count; i++) {
        const finding *found = &self->findings[i];
        class_name name = name_of(self, found);
        printf("%s%*s  ", name.text, width - count_characters(name.text), "");
        if (self->task == TASK_SEGMENT)
            printf("%5.1f%%", 100 * found->score);
        else
            printf("%.4f", found->score);
        if (found->box)
            printf("  top %.3f  left %.3f  bottom %.3f  right %.3f", found->box[0], found->box[1],
                   found->box[2], found->box[3]);
        putchar('\n');
    }
}

static json_t *output_as_json(const inference *self, int number)
{
    const qn_tensor_info *output = &self->outputs[number];
    json_t *shape = json_array(), *list = json_array();
    for (int axis = 0; axis < output->shape.rank; axis++)
        json_array_append_new(shape, json_integer(output->shape.dims[axis]));
    int64_t count = size_of(&output->shape);
    double *values = allocate_or_exit((size_t)(count + 1) * sizeof *values);
    if (qn_to_host(self->results[number], QN_F64, values, (size_t)count * sizeof *values) != QN_OK)
        count = 0;
    bool is_float = qn_dtype_kind(output->dtype) == 'f';
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, is_float ? json_from_double(values[i])
                                             : json_integer((json_int_t)values[i]));
    free(values);
    return json_pack("{so, ss, so, sf, sI, so}", "name", json_from_text(output->name), "dtype",
                     qn_dtype_name(output->dtype), "shape", shape, "scale", output->scale,
                     "zero_point", (json_int_t)output->zero_point, "values", list);
}

static json_t *finding_as_json(const inference *self, const finding *found)
{
    static const char *const SIDES[] = {"top", "left", "bottom", "right"};
    const char *label = label_of(self, found->index);
    json_t *object =
        json_pack("{sI, so, so}", "index", (json_int_t)found->index, "label",
                  label ? json_from_text(label) : json_null(),
                  self->task == TASK_SEGMENT ? "share" : "score", json_from_double(found->score));
    if (self->task == TASK_SEGMENT)
        json_object_set_new(object, "pixels", json_integer(found->pixels));
    for (int side = 0; found->box && side < 4; side++)
        json_object_set_new(object, SIDES[side], json_from_double(found->box[side]));
    return object;
}

void add_findings(const inference *self, json_t *object)
{
    static const char *const KEYS[] = {"outputs", "classes", "boxes", "segments"};
    json_t *list = json_array();
    for (size_t i = 0; self->task == TASK_OTHER && i < self->output_count; i++)
        json_array_append_new(list, output_as_json(self, (int)i));
    for (size_t i = 0; i < self->finding_count; i++)
        json_array_append_new(list, finding_as_json(self, &self->findings[i]));
    json_object_set_new(object, KEYS[self->task], list);
}
