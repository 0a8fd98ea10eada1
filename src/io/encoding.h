/* Text files in the encodings that editors and spreadsheets write. Needs no device. */
#ifndef QI_IO_ENCODING_H
#define QI_IO_ENCODING_H

#include "base/text.h"

#include <stdio.h>

#define QI_WINDOWS_ENCODING "WINDOWS-1252"

/* Reads all of a stream as UTF-8. The text has no byte-order mark and no NUL before its end, and
 * its data is not NULL. `bytes` is the stream's length, or -1. If *encoding is NULL, the stream may
 * be in UTF-8, UTF-16 or Windows-1252, and *encoding receives the name of any but the first. The
 * caller frees `text` after a failure too. */
bool qi_read_text(FILE *stream, int64_t bytes, const char **encoding, qi_text *text,
                  qi_error *error);

/* Whether two UTF-8 strings differ only in letter case, or in how their accents are composed. */
bool qi_same_letters(const char *a, const char *b);
/* False, with what to install, if this build knows the case of only some letters in `name`. */
bool qi_check_letter_case(const char *name, qi_error *error);

#endif
