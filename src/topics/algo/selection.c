/* Packs and counts a mask, and compacts arrays by it. */
#include "topics/algo/selection.h"

#include "array/elementwise.h"
#include "array/history.h"
#include "array/reader.h"
#include "runtime/transfer.h"

#include <quern/scan.h>

#include <quern/index.h>

extern const char qi_cl_compact[];

enum { WORD_BITS = 32, ITEMS = 8, CHUNK_ELEMENTS = 1 << 15 };

static const qi_op COUNT_BITS = {"count_bits", 1, .integer = "popcount($0)"};

/* Launches a kernel of compact.cl in which, without chunks, a work-item has `items` elements. */
static bool launch(qn_context *ctx, qi_reader *reader, const char *name, int64_t size, int items)
{
    const qi_device *device = &ctx->device;
    int group = (int)qi_min(device->tuning.group_size,
                            qi_power_below((int64_t)device->info.local_memory_bytes / 16));
    qi_kernel *kernel = qi_kernel_for_group(ctx, qi_cl_compact, name, &reader->source, &group);
    int64_t groups = qi_divide_up(size, (int64_t)group * items);
    if (device->tuning.chunks)
        groups = qi_min(qi_ample_groups(device), qi_divide_up(size, CHUNK_ELEMENTS));
    return qi_launch_groups(ctx, kernel, groups, group, &reader->args);
}

static qn_array packed(qn_context *ctx, qi_node *mask)
{
    qn_shape shape = QN_SHAPE(qi_divide_up(mask->size, WORD_BITS));
    qi_reader reader;
    qi_buffer *words = NULL;
    if (qi_reader_open(ctx, &reader, &mask, 1, ctx->device.tuning.chunks ? 8 : 4,
                       QI_OWN_ARGUMENT_BYTES))
        words = qi_buffer_for(ctx, QN_U32, shape.dims[0]);
    if (words) {
        qi_text_put(&reader.source, "#define PACKS 1\n");
        qi_arg_buffer(&reader.args, words);
        qi_arg_index(&reader.args, mask->size, reader.wide);
        launch(ctx, &reader, "pack_mask", mask->size, WORD_BITS);
    }
    qi_reader_close(&reader);
    return qi_wrap_buffer(ctx, QN_U32, &shape, words);
}

static int64_t last_of(qn_array ends)
{
    qn_dtype dtype = qn_dtype_of(ends);
    size_t bytes = qi_types[dtype].size, last = (size_t)qn_size(ends) - 1;
    qi_buffer *buffer = qi_elements_of(ends);
    int64_t element;
    bool ok = buffer && qi_download(ends.context, &element, buffer, last * bytes, bytes);
    qi_buffer_release(buffer);
    return ok ? qi_scalar_load(dtype, &element).integer : 0;
}

/* A selection without its count, which would take a wait. */
static qi_selection ranked(qn_array mask)
{
    qn_context *ctx = mask.context;
    qi_selection selection = {qi_no_array(ctx), qi_no_array(ctx), 0, 0};
    qi_node *node = qi_read(ctx, qn_astype(mask, QN_BOOL));
    if (node && node->size) {
        const qn_scan_options counts = {sizeof counts, .dtype = qi_place_type(node->size)};
        selection.words = packed(ctx, node);
        selection.ends = qn_scan(qi_elementwise(NULL, &COUNT_BITS, &selection.words),
                                 QN_COMBINE_SUM, 0, &counts);
        selection.size = ctx->status ? 0 : node->size;
    }
    qi_node_release(node);
    return selection;
}

qi_selection qi_select(qn_array mask)
{
    qi_selection selection = ranked(mask);
    selection.count = selection.size ? last_of(selection.ends) : 0;
    selection.size = qi_status(mask.context) ? 0 : selection.size;
    return selection;
}

static qn_array compacted(const qi_selection *selection, qn_array a, bool partitions)
{
    qn_context *ctx = selection->words.context;
    qn_shape shape = QN_SHAPE(partitions ? selection->size : selection->count);
    qi_node *node = qi_read(ctx, a);
    if (!node)
        return qi_no_array(ctx);
    qn_dtype dtype = node->dtype;
    qi_buffer *out = qi_buffer_for(ctx, dtype, shape.dims[0]);
    qi_buffer *words = out && shape.dims[0] ? qi_elements_of(selection->words) : NULL;
    qi_buffer *ends = words ? qi_elements_of(selection->ends) : NULL;
    if (ends) {
        qi_reader reader;
        if (qi_reader_open(ctx, &reader, &node, 1, 1, QI_OWN_ARGUMENT_BYTES)) {
            qi_add_types(&reader.source, "", dtype, 1);
            qi_text_add(&reader.source,
                        "typedef %s rank_t;\n#define PACKS 0\n#define PARTITIONS %d\n"
                        "#define ITEMS %d\n",
                        qi_types[qi_place_type(selection->size)].value, partitions, ITEMS);
            qi_arg_buffer(&reader.args, out);
            qi_arg_input(&reader.args, words);
            qi_arg_input(&reader.args, ends);
            qi_arg_index(&reader.args, selection->size, reader.wide);
            launch(ctx, &reader, "compact", selection->size, ITEMS);
        }
        qi_reader_close(&reader);
    }
    qi_buffer_release(ends);
    qi_buffer_release(words);
    qi_node_release(node);
    return qi_wrap_buffer(ctx, dtype, &shape, out);
}

qn_array qi_selected(const qi_selection *selection, qn_array a)
{
    /* A gather has a gradient. */
    if (qi_is_watched(a))
        return qn_take(a, qi_selected_places(selection));
    return compacted(selection, a, false);
}

qn_array qi_partitioned(const qi_selection *selection, qn_array a)
{
    return compacted(selection, a, true);
}

static void launch_partition(qn_context *ctx, const void *parameters, const qn_array *inputs,
                             qn_array *outputs)
{
    (void)parameters;
    const qi_selection selection = ranked(inputs[1]);
    outputs[0] = ctx->status ? qi_no_array(ctx) : qi_partitioned(&selection, inputs[0]);
}

qn_array qi_partition(qn_array a, qn_array mask)
{
    static const qi_primitive PARTITION = {"stable_partition", QI_FUSION_OPAQUE,
                                           .body = launch_partition, .vjp = qi_partition_vjp};
    const qn_array inputs[] = {a, qn_astype(mask, QN_BOOL)};
    return qi_apply_for_one(&PARTITION, NULL, 0, inputs, 2,
                            (qi_spec){qn_dtype_of(a), QN_SHAPE(qn_size(a))});
}

qn_array qi_selected_places(const qi_selection *selection)
{
    return qi_selected(selection,
                       qi_own_places(selection->words.context, qi_place_type(selection->size),
                                     QN_SHAPE(selection->size)));
}
