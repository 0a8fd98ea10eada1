/* Fuzzes the readers of the cache folder: a compiled program's entry, and a device's tuning. */
#include "runtime/disk_cache.h"
#include "runtime/stored_tuning.h"
#include "support.h"

#include <string.h>

enum { KEY_AT = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_string(data, size);
    qi_hash key = {0};
    qi_cache_entry entry;
    if (size >= KEY_AT + sizeof key)
        memcpy(&key, data + KEY_AT, sizeof key);
    if (qi_cache_parse((const char *)data, size, key, &entry))
        REQUIRE(entry.binary + entry.binary_bytes == (const char *)data + size);

    qi_device device = {.max_item_sizes = {256, 256, 64}, .max_argument_bytes = 1024};
    device.info.max_group_size = 256;
    qi_tuning_default(&device);
    qi_stored_tuning_parse(&device, text);
    REQUIRE(device.tuning.group_size >= 1 && device.tuning.group_size <= 256);
    free(text);
    return 0;
}
