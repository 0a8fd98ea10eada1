/* Libraries that are loaded at their first use. Linking one would slow the start of every process,
 * and would load its dependencies before an OpenCL driver that needs newer copies of them. */
#ifndef QI_BASE_LIBRARY_H
#define QI_BASE_LIBRARY_H

#include "base/error.h"

typedef struct qi_symbol {
    const char *name;
    void *pointer; /* the address of the function pointer that receives it */
} qi_symbol;

/* Declares a member that points to a function of the library's header, under the same name. */
#define QI_FUNCTION_POINTER(function) __typeof__(function) *(function);

typedef struct qi_library {
    const char *file;    /* the soname */
    const char *purpose; /* what needs it, for messages */
    const char *package;
    const qi_symbol *symbols;
    size_t symbol_count;
    void *handle; /* NULL until it is loaded */
} qi_library;

/* Loads the library and sets the pointers of all its symbols, unless that is done. It is never
 * unloaded. The error says what to install. Any thread may call this. */
bool qi_library_load(qi_library *library, qi_error *error);

/* Sets the function pointer at `pointer` from a loaded library. False if there is no such name. */
bool qi_library_find(const qi_library *library, const char *name, void *pointer);

#endif
