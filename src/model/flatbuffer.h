/* Reads FlatBuffers and FlexBuffers that may be damaged or hostile. Needs no device.
 *
 * Every read is checked against the buffer's bounds. One that falls outside sets `damaged` and
 * gives zero, or an absent table, or an empty vector, so a caller reads on and checks once. */
#ifndef QI_MODEL_FLATBUFFER_H
#define QI_MODEL_FLATBUFFER_H

#include <quern/types.h>

typedef struct qi_flatbuffer {
    const uint8_t *data;
    uint64_t bytes;
    bool damaged;
} qi_flatbuffer;

/* An absent table has `at` 0, and all its fields are absent. */
typedef struct qi_flat_table {
    qi_flatbuffer *buffer;
    uint64_t at;
} qi_flat_table;

/* All its elements lie in the buffer. */
typedef struct qi_flat_vector {
    qi_flatbuffer *buffer;
    uint64_t at;
    int64_t count;
    int width; /* the bytes of an element */
} qi_flat_vector;

/* Whether the buffer has these four letters as its file identifier. */
bool qi_flat_is(const qi_flatbuffer *buffer, const char *identifier);
qi_flat_table qi_flat_root(qi_flatbuffer *buffer);

/* Fields count from 0, in the schema's order. Integers are read as signed, of `width` bytes. */
int64_t qi_flat_int(qi_flat_table table, int field, int width, int64_t otherwise);
float qi_flat_float(qi_flat_table table, int field);
qi_flat_table qi_flat_child(qi_flat_table table, int field);
/* A vector of tables has elements of 4 bytes. */
qi_flat_vector qi_flat_list(qi_flat_table table, int field, int width);
/* The string in place, or "" if it is absent. */
const char *qi_flat_string(qi_flat_table table, int field);

/* An index out of range counts as damage. */
int64_t qi_flat_int_at(qi_flat_vector vector, int64_t index);
float qi_flat_float_at(qi_flat_vector vector, int64_t index);
qi_flat_table qi_flat_table_at(qi_flat_vector vector, int64_t index);

/* The bytes of a vector as a buffer of their own. */
qi_flatbuffer qi_flat_nested(qi_flat_vector vector);

/* The number or bool under `key` in the map that is the root of a FlexBuffer. */
double qi_flex_number(qi_flatbuffer *buffer, const char *key, double otherwise);

#endif
