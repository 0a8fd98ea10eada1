/* Text files in the encodings that editors and spreadsheets write. Needs no device. */
#ifndef QI_IO_ENCODING_H
#define QI_IO_ENCODING_H

#include "base/text.h"

#include <stdio.h>

/* Reads all of a stream as UTF-8, from that, UTF-16 or Windows-1252. The text has no byte-order
 * mark and no NUL before its end, and its data is not NULL. `bytes` is the stream's length, or -1.
 * The caller frees `text` after a failure too. */
bool qi_read_text(FILE *stream, int64_t bytes, qi_text *text, qi_error *error);

/* Whether two UTF-8 strings differ only in the case of Latin, Greek or Cyrillic letters. */
bool qi_same_letters(const char *a, const char *b);

#endif
