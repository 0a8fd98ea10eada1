/* Fuzzes the reader of Matrix Market files. It compiles no kernel. */
#include "support.h"

#include <quern/quern.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    qn_context *ctx = fuzz_context(1 << 20);
    qn_scope scope = qn_scope_begin(ctx);
    qn_load(ctx, as_file(data, size, ".mtx"));
    end_run(scope);
    return 0;
}
