/* A scan by a user's template, as a primitive that carries the template's text. */
#include "topics/algo/scan.h"

#include <string.h>

enum { PIECES = 7 };

/* The parameters start with this. The texts that are there follow, each ending in a zero byte, and
 * then the inputs' names. */
typedef struct head {
    qi_scan_parameters how;
    int32_t dtype, input_count, type_bytes;
    uint32_t present; /* a bit for each piece */
} head;

static const char **piece_of(qn_scan_template *text, int number)
{
    const char **pieces[PIECES] = {&text->preamble, &text->type,   &text->input, &text->combine,
                                   &text->identity, &text->output, &text->place};
    return pieces[number];
}

static const char *take_string(const char **at)
{
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

static qi_scan describe(const head *h, const char **names, const qn_array *inputs)
{
    qi_scan scan = {.text.type_bytes = (size_t)h->type_bytes,
                    .names = names,
                    .input_count = h->input_count,
                    .how = h->how,
                    .dtype = (qn_dtype)h->dtype};
    const char *at = (const char *)(h + 1);
    for (int i = 0; i < PIECES; i++)
        *piece_of(&scan.text, i) = h->present >> i & 1 ? take_string(&at) : NULL;
    for (int i = 0; i < h->input_count; i++)
        names[i] = take_string(&at);
    for (int i = 0; i < h->input_count + h->how.segmented; i++)
        scan.input_types[i] = qn_dtype_of(inputs[i]);
    return scan;
}

static void launch(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    const char *names[QN_MAX_SCAN_INPUTS];
    const qi_scan scan = describe(parameters, names, inputs);
    outputs[0] = qi_scan_launch(ctx, &scan, inputs);
}

/* Builds the user's functions alone, so that a mistake in them is reported by the call. */
static bool check_text(qn_context *ctx, const head *h, const qn_array *inputs)
{
    static const char EMPTY[] = "kernel void check_scan(void)\n{\n}\n";
    const char *names[QN_MAX_SCAN_INPUTS];
    const qi_scan scan = describe(h, names, inputs);
    qi_text source = {0};
    qi_add_index_types(&source, qi_is_wide(qn_size(inputs[0])));
    qi_scan_write_functions(&scan, &source);
    int group = 1;
    bool ok = qi_kernel_for_group(ctx, EMPTY, "check_scan", &source, &group) != NULL;
    qi_text_free(&source);
    return ok;
}

qn_array qi_scan_by_template(const qn_scan_template *text, const char *const *names,
                             const qn_array *inputs, int count, qi_scan_parameters how,
                             qn_dtype dtype)
{
    static const qi_primitive SCAN = {
        "scan_with", QI_FUSION_OPAQUE, .body = launch,
        .no_vjp = "its code is yours; give its result a rule with qn_with_gradient"};
    qn_context *ctx = inputs[0].context;
    qn_scan_template pieces = *text;
    head h = {how, dtype, count, (int32_t)text->type_bytes, 0};
    for (int i = 0; i < PIECES; i++)
        h.present |= (uint32_t)(*piece_of(&pieces, i) != NULL) << i;
    qi_text bytes = {0};
    qi_text_append(&bytes, (const char *)&h, sizeof h);
    for (int i = 0; i < PIECES + count; i++) {
        const char *string = i < PIECES ? *piece_of(&pieces, i) : names[i - PIECES];
        if (string)
            qi_text_append(&bytes, string, strlen(string) + 1);
    }
    qn_array result = qi_no_array(ctx);
    if ((!bytes.failed || qi_fail_memory(ctx)) && check_text(ctx, (const void *)bytes.data, inputs))
        result = qi_apply_for_one(&SCAN, bytes.data, bytes.length, inputs, count + how.segmented,
                                  (qi_spec){dtype, qn_shape_of(inputs[0])});
    qi_text_free(&bytes);
    return result;
}
