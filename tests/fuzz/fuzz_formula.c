/* Fuzzes the parser of formulas. */
#include "formula/parser.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *formula = as_string(data, size);
    qi_parsed parsed = {0};
    qi_error error = {0};
    int offset = 0;
    if (qi_parse(formula, &parsed, &error, &offset)) {
        /* The evaluator trusts that no item takes more values than lie before it. */
        ptrdiff_t depth = 0;
        for (size_t i = 0; i < parsed.count; i++) {
            const qi_syntax *item = &parsed.items[i];
            REQUIRE(item->children >= 0 && item->children <= depth && (size_t)item->offset <= size);
            depth += 1 - item->children;
        }
        REQUIRE(depth >= 1);
    } else {
        require_reason(&error);
        REQUIRE((size_t)offset <= size);
    }
    free(parsed.items);
    free(formula);
    return 0;
}
