/* What the fuzz targets share. A broken promise aborts, which libFuzzer reports as a crash. */
#ifndef QUERN_FUZZ_SUPPORT_H
#define QUERN_FUZZ_SUPPORT_H

#include "io/stream.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken_promise(#condition))
_Noreturn void broken_promise(const char *condition);
/* A refusal has a status and a message. */
void require_reason(const qi_error *error);

/* The input with a NUL after it; free it. */
char *as_string(const uint8_t *data, size_t size);
/* Close it. */
FILE *as_stream(const uint8_t *data, size_t size);
/* The path of a file with that extension, good until the next call. */
const char *as_file(const uint8_t *data, size_t size, const char *extension);

/* The process's one context, with no error and at most that much device memory. */
qn_context *fuzz_context(uint64_t memory_limit);
/* Requires that any error has a message and is one that input can cause, and ends the scope. */
void end_run(qn_scope scope);

/* Reads a .npy header and all that it announces. */
void read_npy(qi_source *source);

#endif
