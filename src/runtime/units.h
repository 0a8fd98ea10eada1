/* Puts the sources of several kernels into one program, though they use the same names. */
#ifndef QI_RUNTIME_UNITS_H
#define QI_RUNTIME_UNITS_H

#include "base/text.h"

/* The format of what follows a name in unit `number`. A number alone could turn f into the f_16
 * that the same source has. */
#define QI_UNIT_SUFFIX "_unit%d"

/* Appends `source` with that suffix after each function, type, tag and table that it declares at
 * file scope, and undefines its macros afterwards. The constants of an enum are not renamed. It
 * starts with contraction as `contracts` says, whatever the unit before it has left. */
void qi_add_unit(qi_text *program, const char *source, int number, bool contracts);

#endif
