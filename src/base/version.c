/* The library's version. */
#include <quern/types.h>

#define SPELL(number) #number
#define VERSION(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *qn_version(void)
{
    return VERSION(QN_VERSION_MAJOR, QN_VERSION_MINOR, QN_VERSION_PATCH);
}
