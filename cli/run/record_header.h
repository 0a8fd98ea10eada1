/* Reads the header of a .npy file that holds records: NumPy's structured arrays. */
#ifndef QUERN_CLI_RUN_RECORD_HEADER_H
#define QUERN_CLI_RUN_RECORD_HEADER_H

#include "analysis/arena.h"

#include <quern/types.h>

/* One of the numbers in a record. A complex number counts as two. */
typedef struct record_number {
    size_t offset;
    qn_dtype dtype;
    bool is_swapped; /* its byte order is not the host's */
} record_number;

typedef struct record_header {
    size_t record_bytes;
    size_t number_count;
    record_number *numbers; /* in the order of the fields, with nested ones and arrays laid flat */
    qn_shape shape;
} record_header;

/* Whether the text of a header describes records. */
bool describes_records(const char *text);
/* Gives NULL, or the reason why the text cannot be used. */
const char *parse_record_header(arena *memory, const char *text, record_header *header);

#endif
