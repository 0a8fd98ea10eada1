/* Fuzzes the reader of models: the FlatBuffer, every operator's checks and tables, and the
 * metadata with its archive. */
#include "model/network.h"
#include "support.h"

static void read_metadata(qi_network *network)
{
    qn_tensor_info info = {sizeof info};
    qi_metadata_normalization(network, 0, &info);
    REQUIRE(info.normalization_count >= 0 && info.normalization_count <= 4);
    qi_text labels = {0};
    qi_error error = {0};
    if (!qi_metadata_labels(network, &labels, &error))
        require_reason(&error);
    qi_text_free(&labels);
}

/* Touches the ends of what would be copied to the device. */
static void check_constants(const qi_network *network)
{
    for (const qi_tensor *tensor = network->first; tensor; tensor = tensor->next) {
        if (!tensor->is_operand)
            continue;
        int64_t size = qi_shape_size(&tensor->shape);
        REQUIRE(tensor->dtype && size >= 0 && size <= QI_TENSOR_MAX_SIZE);
        const volatile uint8_t *bytes = tensor->data;
        if (bytes && size)
            (void)(bytes[0] + bytes[(size_t)size * qn_dtype_size(tensor->dtype) - 1]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    qi_network network = {0};
    qi_error error = {0};
    if (qi_network_read(&network, data, size, &error)) {
        check_constants(&network);
        read_metadata(&network);
    } else {
        require_reason(&error);
    }
    qi_network_free(&network);
    return 0;
}
