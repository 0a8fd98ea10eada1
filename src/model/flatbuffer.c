/* Reads FlatBuffers and FlexBuffers, and checks every offset. */
#include "model/flatbuffer.h"

#include <string.h>

/* Offsets are added and subtracted without sign, so one that went below zero is refused here too.
 */
static bool holds(qi_flatbuffer *buffer, uint64_t at, uint64_t bytes)
{
    if (at <= buffer->bytes && bytes <= buffer->bytes - at)
        return true;
    buffer->damaged = true;
    return false;
}

/* `width` is from 1 to 8. */
static uint64_t read_unsigned(qi_flatbuffer *buffer, uint64_t at, int width)
{
    uint64_t value = 0;
    if (holds(buffer, at, (uint64_t)width))
        for (int i = width - 1; i >= 0; i--)
            value = value << 8 | buffer->data[at + (uint64_t)i];
    return value;
}

static int64_t read_signed(qi_flatbuffer *buffer, uint64_t at, int width)
{
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    return (int64_t)((read_unsigned(buffer, at, width) ^ sign) - sign);
}

static float read_float(qi_flatbuffer *buffer, uint64_t at)
{
    uint32_t bits = (uint32_t)read_unsigned(buffer, at, 4);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Where the offset at `at` points, or 0. */
static uint64_t follow(qi_flatbuffer *buffer, uint64_t at)
{
    uint64_t offset = read_unsigned(buffer, at, 4);
    buffer->damaged |= offset == 0;
    return offset && holds(buffer, at + offset, 4) ? at + offset : 0;
}

/* Where a field lies, or 0 if it is absent. */
static uint64_t place_of(qi_flat_table table, int field)
{
    if (!table.at)
        return 0;
    uint64_t vtable = table.at - (uint64_t)read_signed(table.buffer, table.at, 4);
    uint64_t entry = 4 + 2 * (uint64_t)field;
    if (entry + 2 > read_unsigned(table.buffer, vtable, 2))
        return 0;
    uint64_t offset = read_unsigned(table.buffer, vtable + entry, 2);
    return offset ? table.at + offset : 0;
}

bool qi_flat_is(const qi_flatbuffer *buffer, const char *identifier)
{
    return buffer->bytes >= 8 && memcmp(buffer->data + 4, identifier, 4) == 0;
}

qi_flat_table qi_flat_root(qi_flatbuffer *buffer)
{
    return (qi_flat_table){buffer, follow(buffer, 0)};
}

int64_t qi_flat_int(qi_flat_table table, int field, int width, int64_t otherwise)
{
    uint64_t at = place_of(table, field);
    return at ? read_signed(table.buffer, at, width) : otherwise;
}

float qi_flat_float(qi_flat_table table, int field)
{
    uint64_t at = place_of(table, field);
    return at ? read_float(table.buffer, at) : 0;
}

qi_flat_table qi_flat_child(qi_flat_table table, int field)
{
    uint64_t at = place_of(table, field);
    return (qi_flat_table){table.buffer, at ? follow(table.buffer, at) : 0};
}

qi_flat_vector qi_flat_list(qi_flat_table table, int field, int width)
{
    qi_flat_vector empty = {table.buffer, 0, 0, width};
    uint64_t at = qi_flat_child(table, field).at;
    if (!at)
        return empty;
    uint64_t count = read_unsigned(table.buffer, at, 4);
    if (!holds(table.buffer, at + 4, count * (uint64_t)width))
        return empty;
    return (qi_flat_vector){table.buffer, at + 4, (int64_t)count, width};
}

const char *qi_flat_string(qi_flat_table table, int field)
{
    qi_flat_vector letters = qi_flat_list(table, field, 1);
    uint64_t end = letters.at + (uint64_t)letters.count;
    if (!letters.at || !holds(table.buffer, end, 1))
        return "";
    if (table.buffer->data[end] == 0)
        return (const char *)table.buffer->data + letters.at;
    table.buffer->damaged = true;
    return "";
}

/* Where an element lies, or 0. */
static uint64_t element_of(qi_flat_vector vector, int64_t index)
{
    if (index >= 0 && index < vector.count)
        return vector.at + (uint64_t)index * (uint64_t)vector.width;
    vector.buffer->damaged = true;
    return 0;
}

int64_t qi_flat_int_at(qi_flat_vector vector, int64_t index)
{
    uint64_t at = element_of(vector, index);
    return at ? read_signed(vector.buffer, at, vector.width) : 0;
}

float qi_flat_float_at(qi_flat_vector vector, int64_t index)
{
    uint64_t at = element_of(vector, index);
    return at ? read_float(vector.buffer, at) : 0;
}

qi_flat_table qi_flat_table_at(qi_flat_vector vector, int64_t index)
{
    uint64_t at = element_of(vector, index);
    return (qi_flat_table){vector.buffer, at ? follow(vector.buffer, at) : 0};
}

qi_flatbuffer qi_flat_nested(qi_flat_vector vector)
{
    return (qi_flatbuffer){vector.buffer->data + vector.at,
                           (uint64_t)vector.count * (uint64_t)vector.width, false};
}

/* In a FlexBuffer, offsets point backwards, and a type byte holds the type above two bits of width.
 */
enum { FLEX_INT = 1, FLEX_UINT = 2, FLEX_FLOAT = 3, FLEX_MAP = 9, FLEX_BOOL = 26 };

/* The width in bytes that is stored at `at`. */
static int flex_width(qi_flatbuffer *buffer, uint64_t at, int stored_in)
{
    uint64_t width = read_unsigned(buffer, at, stored_in);
    if (width == 1 || width == 2 || width == 4 || width == 8)
        return (int)width;
    buffer->damaged = true;
    return 1;
}

static double flex_value(qi_flatbuffer *buffer, uint64_t at, int width, uint64_t type)
{
    if (type == FLEX_INT)
        return (double)read_signed(buffer, at, width);
    if (type == FLEX_UINT || type == FLEX_BOOL)
        return (double)read_unsigned(buffer, at, width);
    if (type == FLEX_FLOAT && width == 4)
        return read_float(buffer, at);
    buffer->damaged |= type != FLEX_FLOAT || width != 8;
    uint64_t bits = read_unsigned(buffer, at, width);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool is_key(const qi_flatbuffer *buffer, uint64_t at, const char *key)
{
    size_t bytes = strlen(key) + 1;
    return at <= buffer->bytes && bytes <= buffer->bytes - at &&
           memcmp(buffer->data + at, key, bytes) == 0;
}

double qi_flex_number(qi_flatbuffer *buffer, const char *key, double otherwise)
{
    int root_width = flex_width(buffer, buffer->bytes - 1, 1);
    uint64_t root_type = read_unsigned(buffer, buffer->bytes - 2, 1);
    uint64_t root = buffer->bytes - 2 - (uint64_t)root_width;
    uint64_t values = root - read_unsigned(buffer, root, root_width);
    buffer->damaged |= root_type >> 2 != FLEX_MAP;

    /* Before the values stand the offset of the keys, their width, and the count. */
    int width = 1 << (root_type & 3);
    uint64_t step = (uint64_t)width;
    uint64_t keys = values - 3 * step - read_unsigned(buffer, values - 3 * step, width);
    int key_width = flex_width(buffer, values - 2 * step, width);
    uint64_t count = read_unsigned(buffer, values - step, width);
    for (uint64_t i = 0; i < count && !buffer->damaged; i++) {
        uint64_t entry = keys + i * (uint64_t)key_width;
        if (!is_key(buffer, entry - read_unsigned(buffer, entry, key_width), key))
            continue;
        uint64_t type = read_unsigned(buffer, values + count * step + i, 1) >> 2;
        return flex_value(buffer, values + i * step, width, type);
    }
    return otherwise;
}
