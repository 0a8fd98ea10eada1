/* Turns the bytes of a driver's answer into a property. */
#ifndef QI_PROBE_DECODE_H
#define QI_PROBE_DECODE_H

#include "base/text.h"
#include "probe/catalogue.h"

#include <quern/property.h>

/* Starts as {0}, and holds what `property` points to. */
typedef struct qi_decoded {
    qn_property property;
    qi_text text;
    qi_text words; /* each ends with a zero byte */
    void *list;
    bool failed; /* for lack of memory */
} qi_decoded;

/* The answer for image formats is a list of these. */
typedef struct qi_image_format {
    uint32_t order, type;
    bool readable, writable;
} qi_image_format;

/* Sets all but the name and the topic. False when memory runs out. */
bool qi_decode(qi_decoded *decoded, const qi_property_row *row, const qi_text *answer);
void qi_decoded_free(qi_decoded *decoded);

#endif
