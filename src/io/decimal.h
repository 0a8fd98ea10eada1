/* Numbers as tables spell them, in any locale. Needs no device. */
#ifndef QI_IO_DECIMAL_H
#define QI_IO_DECIMAL_H

#include "base/scalar.h"

#define QI_MINUS_SIGN "\xe2\x88\x92" /* Unicode's, which a number may start with */

/* Reads all of the text as a number with `mark` ('.' or ',') before its fraction, rounded
 * correctly. The other mark, a space or an apostrophe may part the digits into threes. */
bool qi_decimal_read(const char *start, const char *end, char mark, double *value);
/* The same for a whole number, exactly: an int64, or a uint64 past that. */
bool qi_decimal_read_whole(const char *start, const char *end, char mark, qi_scalar *value);
/* The same for a number with an imaginary part, such as (1+2j), 1-2i or 2j. Gives how many of the
 * two parts the text has, or 0 if it is no such number. */
int qi_decimal_read_complex(const char *start, const char *end, char mark, double parts[2]);

enum { QI_DECIMAL_ROOM = 40 };

/* Writes a real value with digits enough to read back as the same, and gives the length. */
size_t qi_decimal_write(char *out, qi_scalar value, char mark);

#endif
