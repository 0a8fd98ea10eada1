/* Reads a model's metadata: how its inputs are normalised, and its labels, which are a member of a
 * zip archive at the end of the file. */
#include "io/zip.h"
#include "model/network.h"

#include <math.h>
#include <string.h>

/* The fields and values of the metadata's schema. */
enum { ENTRY_NAME, ENTRY_BUFFER };
enum { MODEL_SUBGRAPHS = 3, GRAPH_INPUTS = 2, GRAPH_OUTPUTS = 3 };
enum { TENSOR_PROCESS_UNITS = 4, TENSOR_FILES = 6 };
enum { UNIT_TYPE, UNIT_OPTIONS };
enum { NORMALIZATION = 1, NORMALIZATION_MEAN = 0, NORMALIZATION_STD = 1 };
enum { FILE_NAME = 0, FILE_TYPE = 2, AXIS_LABELS = 2, VALUE_LABELS = 3 };

enum { MOST_LABEL_BYTES = 16 << 20, MOST_ENTRIES = 256 };

static qi_flatbuffer find_metadata(qi_network *network)
{
    qi_flat_vector entries = qi_flat_list(qi_flat_root(&network->file), QI_MODEL_METADATA, 4);
    for (int64_t i = 0; i < entries.count; i++) {
        qi_flat_table entry = qi_flat_table_at(entries, i);
        if (strcmp(qi_flat_string(entry, ENTRY_NAME), "TFLITE_METADATA") == 0)
            return qi_network_buffer(network, qi_flat_int(entry, ENTRY_BUFFER, 4, 0));
    }
    return (qi_flatbuffer){network->file.data};
}

/* The descriptions of the inputs, or of the outputs. */
static qi_flat_vector tensors_of(qi_flatbuffer *metadata, int field)
{
    qi_flat_vector graphs = qi_flat_list(qi_flat_root(metadata), MODEL_SUBGRAPHS, 4);
    return qi_flat_list(qi_flat_table_at(graphs, 0), field, 4);
}

static void read_normalization(qi_flat_table options, qn_tensor_info *info)
{
    qi_flat_vector means = qi_flat_list(options, NORMALIZATION_MEAN, 4);
    qi_flat_vector deviations = qi_flat_list(options, NORMALIZATION_STD, 4);
    if (means.count != deviations.count || means.count > (int64_t)QI_COUNT(info->mean))
        return;
    for (int i = 0; i < means.count; i++) {
        info->mean[i] = qi_flat_float_at(means, i);
        info->std[i] = qi_flat_float_at(deviations, i);
        if (!isfinite(info->mean[i]) || !isnormal(info->std[i]))
            return;
    }
    info->normalization_count = (int32_t)means.count;
}

void qi_metadata_normalization(qi_network *network, size_t input, qn_tensor_info *info)
{
    qi_flatbuffer metadata = find_metadata(network);
    qi_flat_table tensor = qi_flat_table_at(tensors_of(&metadata, GRAPH_INPUTS), (int64_t)input);
    qi_flat_vector units = qi_flat_list(tensor, TENSOR_PROCESS_UNITS, 4);
    for (int64_t i = 0; i < units.count && !info->normalization_count; i++) {
        qi_flat_table unit = qi_flat_table_at(units, i);
        if (qi_flat_int(unit, UNIT_TYPE, 1, 0) == NORMALIZATION)
            read_normalization(qi_flat_child(unit, UNIT_OPTIONS), info);
    }
}

/* The first one, since any others are translations; or "". */
static const char *name_of_labels(qi_flatbuffer *metadata)
{
    qi_flat_vector outputs = tensors_of(metadata, GRAPH_OUTPUTS);
    for (int64_t i = 0; i < qi_min(outputs.count, MOST_ENTRIES); i++) {
        qi_flat_vector files = qi_flat_list(qi_flat_table_at(outputs, i), TENSOR_FILES, 4);
        for (int64_t j = 0; j < qi_min(files.count, MOST_ENTRIES); j++) {
            qi_flat_table file = qi_flat_table_at(files, j);
            int64_t type = qi_flat_int(file, FILE_TYPE, 1, 0);
            if (type == AXIS_LABELS || type == VALUE_LABELS)
                return qi_flat_string(file, FILE_NAME);
        }
    }
    return "";
}

static bool read_member(const qi_zip *zip, size_t index, qi_text *text, qi_error *error)
{
    qi_source member;
    if (!qi_zip_open_member(zip, index, &member, error))
        return false;
    bool ok = member.left <= MOST_LABEL_BYTES ||
              qi_error_set(error, QN_ERROR_LIMIT, "the labels have more than %d MiB",
                           MOST_LABEL_BYTES >> 20);
    if (ok) {
        size_t start = text->length, bytes = (size_t)member.left;
        qi_text_repeat(text, ' ', bytes);
        if (text->failed)
            ok = qi_error_memory(error);
        else if (bytes)
            ok = qi_source_read(&member, text->data + start, bytes, error);
    }
    return qi_zip_close_member(&member, ok, error) && ok;
}

static bool read_named_member(const qi_zip *zip, const char *name, qi_text *text, qi_error *error)
{
    for (size_t i = 0; i < zip->count; i++)
        if (strcmp(qi_zip_name(zip, i), name) == 0)
            return read_member(zip, i, text, error);
    return qi_error_set(error, QN_ERROR_FORMAT, "the archive lacks '%s'",
                        qi_excerpt_of(name, strlen(name)).text);
}

bool qi_metadata_labels(qi_network *network, qi_text *labels, qi_error *error)
{
    qi_flatbuffer metadata = find_metadata(network);
    const char *name = name_of_labels(&metadata);
    if (!*name)
        return true;
    FILE *stream = fmemopen((void *)network->file.data, (size_t)network->file.bytes, "rb");
    if (!stream)
        return qi_error_memory(error);
    qi_zip zip;
    bool ok = qi_zip_open(&zip, stream, (int64_t)network->file.bytes, error) &&
              read_named_member(&zip, name, labels, error);
    qi_zip_close(&zip);
    fclose(stream);
    return ok;
}
