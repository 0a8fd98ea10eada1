/* Fuzzes the reader of .npy files. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *stream = as_stream(data, size);
    qi_source source = qi_stream_source(stream, (int64_t)size);
    read_npy(&source);
    fclose(stream);
    return 0;
}
