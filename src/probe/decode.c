/* Turns the bytes of a driver's answer into a property. No length is taken on trust. */
#include "probe/decode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 64 };

static uint64_t read_number(const char *bytes, size_t size)
{
    uint32_t narrow;
    uint64_t wide;
    if (size == sizeof narrow) {
        memcpy(&narrow, bytes, size);
        return narrow;
    }
    memcpy(&wide, bytes, sizeof wide);
    return wide;
}

static void add_size(qi_text *text, uint64_t bytes)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    while (unit + 1 < QI_COUNT(UNITS) && bytes >> 10 * (unit + 1))
        unit++;
    qi_text_add(text, "%.4g %s", (double)bytes / (double)(1ull << 10 * unit), UNITS[unit]);
}

static void add_version(qi_text *text, uint64_t version)
{
    qi_text_add(text, "%" PRIu64 ".%" PRIu64 ".%" PRIu64, version >> 22, version >> 12 & 1023,
                version & 4095);
}

/* `value` stands in for a constant that has no name here. */
static void add_constant(qi_text *text, const qi_constants *constants, uint64_t key, uint64_t value)
{
    uint64_t index = key - constants->first;
    if (index < QI_COUNT(constants->names) && constants->names[index])
        qi_text_put(text, constants->names[index]);
    else if (constants->more)
        add_constant(text, constants->more, key, value);
    else
        qi_text_add(text, "0x%" PRIx64, value);
}

static void end_word(qi_decoded *decoded)
{
    qi_text_repeat(&decoded->words, 0, 1);
    decoded->property.count++;
}

static void list_words(qi_decoded *decoded)
{
    qn_property *property = &decoded->property;
    const char **words = decoded->list = calloc(property->count + 1, sizeof *words);
    decoded->failed = !words || decoded->words.failed;
    const char *word = decoded->words.data;
    for (size_t i = 0; !decoded->failed && i < property->count; i++, word += strlen(word) + 1) {
        words[i] = word;
        qi_text_add(&decoded->text, "%s%s", i ? ", " : "", word);
    }
    property->kind = QN_PROPERTY_WORDS;
    property->words = words;
}

static void decode_number(qi_decoded *decoded, const qi_property_row *row, uint64_t number)
{
    qn_property *property = &decoded->property;
    qi_text *text = &decoded->text;
    property->kind = QN_PROPERTY_NUMBER;
    property->number = number;
    switch (row->form) {
    case QI_AS_BOOL:
        property->kind = QN_PROPERTY_BOOL;
        property->number = number != 0;
        qi_text_put(text, number ? "yes" : "no");
        break;
    case QI_AS_BYTES:
        add_size(text, number);
        break;
    case QI_AS_HEX:
        qi_text_add(text, "0x%" PRIx64, number);
        break;
    case QI_AS_VERSION:
        property->kind = QN_PROPERTY_TEXT;
        add_version(text, number);
        break;
    case QI_AS_CHOICE:
        property->kind = QN_PROPERTY_TEXT;
        add_constant(text, row->constants, number, number);
        break;
    case QI_AS_FLAGS:
        for (uint64_t bit = 0; bit < 64; bit++) {
            if (number >> bit & 1) {
                add_constant(&decoded->words, row->constants, bit, (uint64_t)1 << bit);
                end_word(decoded);
            }
        }
        list_words(decoded);
        break;
    default:
        qi_text_add(text, "%" PRIu64, number);
    }
}

static void decode_numbers(qi_decoded *decoded, const qi_text *answer, size_t size)
{
    const size_t count = answer->length / size;
    uint64_t *numbers = decoded->list = calloc(count + 1, sizeof *numbers);
    decoded->failed = !numbers;
    for (size_t i = 0; numbers && i < count; i++) {
        numbers[i] = read_number(answer->data + i * size, size);
        qi_text_add(&decoded->text, "%s%" PRIu64, i ? ", " : "", numbers[i]);
    }
    decoded->property.kind = QN_PROPERTY_NUMBERS;
    decoded->property.count = count;
    decoded->property.numbers = numbers;
}

static void split_names(qi_decoded *decoded, const char *at)
{
    while (*(at += strspn(at, " ;"))) {
        size_t length = strcspn(at, " ;");
        qi_text_append(&decoded->words, at, length);
        end_word(decoded);
        at += length;
    }
}

static void split_versioned_names(qi_decoded *decoded, const qi_text *answer)
{
    for (size_t at = 0; at + 4 + NAME_BYTES <= answer->length; at += 4 + NAME_BYTES) {
        qi_text_add(&decoded->words, "%.*s ", NAME_BYTES, answer->data + at + 4);
        add_version(&decoded->words, read_number(answer->data + at, 4));
        end_word(decoded);
    }
}

static void split_choices(qi_decoded *decoded, const qi_property_row *row, const qi_text *answer)
{
    const size_t size = row->form == QI_AS_CODES ? 4 : sizeof(intptr_t);
    for (size_t at = 0; at + size <= answer->length; at += size) {
        uint64_t choice = read_number(answer->data + at, size);
        if (!choice)
            break;
        add_constant(&decoded->words, row->constants, choice, choice);
        end_word(decoded);
    }
}

static void split_formats(qi_decoded *decoded, const qi_text *answer)
{
    qi_image_format format;
    for (size_t at = 0; at + sizeof format <= answer->length; at += sizeof format) {
        memcpy(&format, answer->data + at, sizeof format);
        add_constant(&decoded->words, &qi_channel_orders, format.order, format.order);
        qi_text_put(&decoded->words, " ");
        add_constant(&decoded->words, &qi_channel_types, format.type, format.type);
        qi_text_add(&decoded->words, " %s%s", format.readable ? "r" : "",
                    format.writable ? "w" : "");
        end_word(decoded);
    }
}

static void decode_form(qi_decoded *decoded, const qi_property_row *row, const qi_text *answer)
{
    switch (row->form) {
    case QI_AS_TEXT:
        decoded->property.kind = QN_PROPERTY_TEXT;
        qi_text_put(&decoded->text, qi_text_string(answer));
        return;
    case QI_AS_IDENTIFIER:
        decoded->property.kind = QN_PROPERTY_TEXT;
        for (size_t i = 0; i < answer->length; i++)
            qi_text_add(&decoded->text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                        (unsigned char)answer->data[i]);
        return;
    case QI_AS_SIZES:
    case QI_AS_WORDS:
        decode_numbers(decoded, answer, row->form == QI_AS_SIZES ? sizeof(size_t) : 4);
        return;
    case QI_AS_NAMES:
        split_names(decoded, qi_text_string(answer));
        break;
    case QI_AS_VERSIONED_NAMES:
        split_versioned_names(decoded, answer);
        break;
    case QI_AS_CHOICES:
    case QI_AS_CODES:
        split_choices(decoded, row, answer);
        break;
    case QI_AS_IMAGE_FORMATS:
        split_formats(decoded, answer);
        break;
    default:
        if (answer->length == 4 || answer->length == 8)
            decode_number(decoded, row, read_number(answer->data, answer->length));
        else
            qi_text_add(&decoded->text, "%zu bytes for a number", answer->length);
        return;
    }
    list_words(decoded);
}

bool qi_decode(qi_decoded *decoded, const qi_property_row *row, const qi_text *answer)
{
    decode_form(decoded, row, answer);
    if (row->unit && decoded->property.kind != QN_PROPERTY_FAILED)
        qi_text_add(&decoded->text, " %s", row->unit);
    decoded->property.size = sizeof decoded->property;
    decoded->property.text = qi_text_string(&decoded->text);
    return !decoded->failed && !decoded->text.failed;
}

void qi_decoded_free(qi_decoded *decoded)
{
    qi_text_free(&decoded->text);
    qi_text_free(&decoded->words);
    free(decoded->list);
}
