/* Fuzzes the readers of users' OpenCL C: parameter lists, typedefs, structs and compilers' logs. */
#include "support.h"
#include "user_kernels/log.h"
#include "user_kernels/resolve.h"

enum { MOST_NAMES = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *source = as_string(data, size);
    REQUIRE(qi_count_parameters(source) >= -1);
    qi_resolver resolver = {source, " -Dreal=float -D wide"};
    qi_word word = qi_word_at(source);
    for (int names = 0; word.length && names < MOST_NAMES; word = qi_word_after(word)) {
        REQUIRE(word.start + word.length <= source + size);
        qi_declaration declaration;
        qi_word next = word;
        if (qi_read_specifiers(&next, &declaration))
            qi_resolve_type(&resolver, declaration.type, names++ % 4 == 3);
    }
    /* Walks over a type end because its members' types all come before it. */
    for (size_t i = 0; i < resolver.type_count; i++)
        for (size_t k = 0; k < resolver.types[i].member_count; k++)
            REQUIRE(resolver.members[resolver.types[i].first_member + k].type < i);

    qi_text log = {0};
    qi_text_put(&log, source);
    qi_tidy_log(&(qi_device){.driver = QI_DRIVER_OCLGRIND}, source, &log);
    qi_text_free(&log);
    free(resolver.types);
    free(resolver.members);
    free(source);
    return 0;
}
