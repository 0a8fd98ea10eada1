/* Everything that OpenCL can tell about a platform or a device, under OpenCL's own names. */
#ifndef QUERN_PROPERTY_H
#define QUERN_PROPERTY_H

#include <quern/types.h>

typedef enum qn_property_kind {
    QN_PROPERTY_FAILED = 0, /* `text` names the driver's error */
    QN_PROPERTY_NUMBER = 1,
    QN_PROPERTY_BOOL = 2, /* `number` is 0 or 1 */
    QN_PROPERTY_TEXT = 3,
    QN_PROPERTY_NUMBERS = 4,
    QN_PROPERTY_WORDS = 5 /* extensions, image formats, or the flags that are set in `number` */
} qn_property_kind;

/* What it points to lives until the callback returns. */
typedef struct qn_property {
    size_t size;
    const char *name;  /* such as "CL_DEVICE_LOCAL_MEM_SIZE" */
    const char *topic; /* such as "Memory" */
    const char *text;  /* the value for people, whatever its kind: "48 KiB" */
    qn_property_kind kind;
    uint64_t number;
    size_t count; /* of `numbers` or `words` */
    const uint64_t *numbers;
    const char *const *words;
} qn_property;

typedef void (*qn_property_callback)(const qn_property *property, void *user);

/* The number of platforms, among them any without a device. */
QN_API int qn_platform_count(void);

/* The index of the platform that the device at `index` belongs to, or -1. */
QN_API int qn_device_platform(int index);

/* These call `callback` with each property that the platform or device should have, given its
 * version and extensions. If `name` is not NULL they report only that property, or give
 * QN_ERROR_UNSUPPORTED if there is none of that name. A query that fails is reported too, as
 * QN_PROPERTY_FAILED. Image formats come under the name of the image type, such as
 * "CL_MEM_OBJECT_IMAGE2D", as words like "CL_RGBA CL_FLOAT rw". */
QN_API qn_status qn_platform_properties(int index, const char *name, qn_property_callback callback,
                                        void *user);
QN_API qn_status qn_device_properties(int index, const char *name, qn_property_callback callback,
                                      void *user);

#endif
