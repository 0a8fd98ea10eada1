/* Asks a platform or a device for each property that it should have. */
#include "driver/device.h"
#include "driver/queries.h"
#include "probe/decode.h"

#include <stdlib.h>
#include <string.h>

enum {
    PLATFORM_VERSION = 0x0901,
    PLATFORM_EXTENSIONS = 0x0904,
    DEVICE_VERSION = 0x102F,
    DEVICE_EXTENSIONS = 0x1030,
    MEM_WRITE_ONLY = 2,
    MEM_READ_ONLY = 4
};

typedef struct subject {
    qi_cl_platform platform;
    qi_device device; /* without an id, the subject is the platform */
    qi_cl_context context;
    int version;
    qi_text extensions;
} subject;

static int ask(const subject *s, uint32_t what, qi_text *answer)
{
    return s->device.id ? qi_cl_device_query(s->device.id, what, answer)
                        : qi_cl_platform_query(s->platform, what, answer);
}

/* Adds those of `pairs` to the list of formats, or marks them there. */
static void merge_formats(qi_text *list, const qi_text *pairs, bool writable)
{
    for (size_t at = 0; at < pairs->length && !list->failed; at += 2 * sizeof(uint32_t)) {
        qi_image_format format = {0};
        memcpy(&format, pairs->data + at, 2 * sizeof(uint32_t));
        qi_image_format *known = (qi_image_format *)(void *)list->data;
        size_t count = list->length / sizeof format, i = 0;
        while (i < count && (known[i].order != format.order || known[i].type != format.type))
            i++;
        format.readable = !writable || (i < count && known[i].readable);
        format.writable = writable;
        if (i < count)
            known[i] = format;
        else
            qi_text_append(list, (const char *)&format, sizeof format);
    }
}

static int ask_formats(subject *s, uint32_t type, qi_text *answer)
{
    qi_text pairs = {0};
    int code = s->context ? 0 : qi_cl_context_create(s->device.id, &s->context);
    for (int writable = 0; writable < 2 && !code; writable++) {
        code = qi_cl_image_formats(s->context, writable ? MEM_WRITE_ONLY : MEM_READ_ONLY, type,
                                   &pairs);
        if (!code)
            merge_formats(answer, &pairs, writable);
    }
    answer->failed |= pairs.failed;
    qi_text_free(&pairs);
    return code;
}

static bool is_promised(const subject *s, const qi_property_row *row)
{
    if (row->form == QI_AS_IMAGE_FORMATS && !(s->device.info.features & QN_HAS_IMAGES))
        return false;
    if (row->extension && qi_lists_word(qi_text_string(&s->extensions), row->extension))
        return true;
    return (row->since || !row->extension) && s->version >= row->since;
}

/* False when memory runs out. */
static bool pass_on(subject *s, const qi_property_row *row, const char *topic,
                    qn_property_callback callback, void *user)
{
    qi_text answer = {0};
    qi_decoded decoded = {0};
    int code = row->form == QI_AS_IMAGE_FORMATS ? ask_formats(s, row->code, &answer)
                                                : ask(s, row->code, &answer);
    if (code)
        decoded.property = (qn_property){sizeof decoded.property, .text = qi_cl_code_name(code)};
    bool done = !answer.failed && (code || qi_decode(&decoded, row, &answer));
    decoded.property.name = row->name;
    decoded.property.topic = topic;
    if (done)
        callback(&decoded.property, user);
    qi_decoded_free(&decoded);
    qi_text_free(&answer);
    return done;
}

static qn_status walk(subject *s, const char *name, qn_property_callback callback, void *user)
{
    if (!callback)
        return QN_ERROR_ARGUMENT;
    const bool of_device = s->device.id != NULL;
    qi_text version = {0};
    ask(s, of_device ? DEVICE_VERSION : PLATFORM_VERSION, &version);
    ask(s, of_device ? DEVICE_EXTENSIONS : PLATFORM_EXTENSIONS, &s->extensions);
    s->version = qi_parse_version(qi_text_string(&version));
    qn_status status =
        version.failed || s->extensions.failed ? QN_ERROR_MEMORY : QN_ERROR_UNSUPPORTED;
    const char *topic = "";
    for (const qi_property_row *row = of_device ? qi_device_rows : qi_platform_rows;
         row->name && status != QN_ERROR_MEMORY; row++) {
        if (!row->code)
            topic = row->name;
        else if ((!name || strcmp(name, row->name) == 0) && is_promised(s, row))
            status = pass_on(s, row, topic, callback, user) ? QN_OK : QN_ERROR_MEMORY;
    }
    qi_cl_context_release(s->context);
    qi_text_free(&s->extensions);
    qi_text_free(&version);
    return status;
}

int qn_platform_count(void)
{
    qi_cl_platform platforms[QI_MOST_PLATFORMS];
    return qi_cl_platforms(platforms);
}

int qn_device_platform(int index)
{
    qi_device device;
    qi_cl_platform own, platforms[QI_MOST_PLATFORMS];
    if (qi_device_at(index, &device) != QN_OK || qi_cl_platform_of(device.id, &own))
        return -1;
    int found = qi_cl_platforms(platforms) - 1;
    while (found >= 0 && platforms[found] != own)
        found--;
    return found;
}

qn_status qn_platform_properties(int index, const char *name, qn_property_callback callback,
                                 void *user)
{
    qi_cl_platform platforms[QI_MOST_PLATFORMS];
    if (index < 0 || index >= qi_cl_platforms(platforms))
        return QN_ERROR_NO_DEVICE;
    return walk(&(subject){platforms[index]}, name, callback, user);
}

qn_status qn_device_properties(int index, const char *name, qn_property_callback callback,
                               void *user)
{
    subject s = {0};
    qn_status status = qi_device_at(index, &s.device);
    return status ? status : walk(&s, name, callback, user);
}
