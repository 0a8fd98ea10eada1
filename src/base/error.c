/* Fills in a failure report. */
#include "base/error.h"

#include "base/text.h"

void qi_error_write(qi_error *error, qn_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    qi_vprint(error->message, sizeof error->message, format, values);
    va_end(values);
    error->status = status;
}
