/* The properties that OpenCL defines, as data. The codes are written out so that the library builds
 * against the headers of OpenCL 1.2. */
#ifndef QI_PROBE_CATALOGUE_H
#define QI_PROBE_CATALOGUE_H

#include <quern/types.h>

typedef enum qi_property_form {
    QI_AS_NUMBER,
    QI_AS_BOOL,
    QI_AS_BYTES,
    QI_AS_HEX,
    QI_AS_VERSION, /* packed in 10, 10 and 12 bits */
    QI_AS_FLAGS,
    QI_AS_CHOICE,
    QI_AS_TEXT,
    QI_AS_NAMES,           /* text with spaces or semicolons between them */
    QI_AS_VERSIONED_NAMES, /* cl_name_version structs */
    QI_AS_SIZES,           /* a list of size_t */
    QI_AS_WORDS,           /* a list of 32-bit numbers */
    QI_AS_CHOICES,         /* a list of pointer-sized constants, which a 0 ends */
    QI_AS_CODES,           /* the same in 32 bits */
    QI_AS_IDENTIFIER,      /* bytes */
    QI_AS_IMAGE_FORMATS    /* `code` is an image type */
} qi_property_form;

/* The names of consecutive constants from `first`, or of bits from bit 0. Gaps are NULL. */
typedef struct qi_constants {
    uint64_t first;
    const char *names[20];
    const struct qi_constants *more; /* another run of constants, or NULL */
} qi_constants;

/* A row with only a name starts a topic, and one without a name ends the table. */
typedef struct qi_property_row {
    const char *name;
    uint32_t code;
    qi_property_form form;
    int since;             /* the version that brought it, such as 200; 0 for 1.0 */
    const char *extension; /* that brings it, in earlier versions or, without `since`, in any */
    const qi_constants *constants;
    const char *unit;
} qi_property_row;

extern const qi_property_row qi_platform_rows[], qi_device_rows[];
extern const qi_constants qi_channel_orders, qi_channel_types;

#endif
