/* Fuzzes the reader of archives, and of each member in one. */
#include "io/zip.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *stream = as_stream(data, size);
    qi_zip zip;
    qi_error error = {0};
    bool opened = qi_zip_open(&zip, stream, (int64_t)size, &error);
    if (!opened)
        require_reason(&error);
    for (size_t i = 0; opened && i < zip.count; i++) {
        qi_source member;
        bool sound = qi_zip_open_member(&zip, i, &member, &error);
        if (sound) {
            read_npy(&member);
            sound = qi_zip_close_member(&member, true, &error);
        }
        if (!sound)
            require_reason(&error);
    }
    qi_zip_close(&zip);
    fclose(stream);
    return 0;
}
