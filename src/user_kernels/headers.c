/* The table of device headers that users' kernels may include. */
#include "user_kernels/headers.h"

#include "user_kernels/library_headers.h"

#include <string.h>

extern const char qi_cl_real_header[];

/* A header is its `text`, followed by whatever `write` adds. Either may be NULL. */
/* clang-format off */
static const struct {
    const char *name;
    const char *text;
    void (*write)(qi_text *text);
} HEADERS[] = {
    {"quern/real.h", qi_cl_real_header},
    {"quern/complex.h", NULL, qi_write_complex_header},
    {"quern/random.h", NULL, qi_write_random_header},
};
/* clang-format on */

bool qi_builtin_header(const char *name, qi_text *text)
{
    for (size_t i = 0; i < QI_COUNT(HEADERS); i++) {
        if (strcmp(name, HEADERS[i].name) != 0)
            continue;
        qi_text_put(text, HEADERS[i].text ? HEADERS[i].text : "");
        if (HEADERS[i].write)
            HEADERS[i].write(text);
        return true;
    }
    return false;
}
