/* Fuzzes the readers of pictures. */
#include "picture/codec.h"
#include "support.h"

enum { MOST_BYTES = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *stream = as_stream(data, size);
    const qi_picture_source from = {stream, (int64_t)size, MOST_BYTES};
    qi_picture picture = {0};
    qi_error error = {0};
    if (qi_picture_read(&from, &picture, &error) && qi_picture_turn_upright(&picture, &error))
        REQUIRE(picture.pixels && picture.channels >= 1 &&
                picture.height * qi_picture_row_bytes(&picture) <= MOST_BYTES);
    else
        require_reason(&error);
    free(picture.pixels);
    fclose(stream);
    return 0;
}
