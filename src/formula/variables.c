/* Finds and watches the values that a formula takes gradients with respect to. */
#include "formula/variables.h"

#include "array/history.h"
#include "array/sparse_hooks.h"

#include <stdlib.h>
#include <string.h>

static bool takes_gradient(const qi_syntax *item)
{
    return item->kind == QI_SYNTAX_CALL &&
           (qi_span_is(item->name, "grad") || qi_span_is(item->name, "value_and_grad") ||
            qi_span_is(item->name, "vjp"));
}

/* Notes the names in every argument of a call but the first, unless that has a keyword. */
static void note_arguments(const qi_syntax *call, bool *is_noted, const qi_syntax *first)
{
    const qi_syntax *item = call;
    for (int argument = call->children - 1; argument >= 0; argument--) {
        if (argument == 0 && !item[-1].keyword.length)
            return;
        for (int missing = 1; missing > 0; missing += item->children - 1) {
            item--;
            is_noted[item - first] |=
                item->kind == QI_SYNTAX_NAME || item->kind == QI_SYNTAX_PARAMETER;
        }
    }
}

void qi_find_variables(qn_context *ctx, const qi_parsed *parsed, qi_variables *variables)
{
    bool *is_noted = NULL;
    for (size_t i = 0; i < parsed->count; i++) {
        if (!takes_gradient(&parsed->items[i]))
            continue;
        if (!is_noted && !(is_noted = qi_scope_own(ctx, calloc(parsed->count, sizeof(bool)))))
            return;
        note_arguments(&parsed->items[i], is_noted, parsed->items);
    }
    if (is_noted)
        variables->items = qi_scope_own(ctx, calloc(parsed->count, sizeof(qi_syntax *)));
    for (size_t i = 0; is_noted && variables->items && i < parsed->count; i++)
        if (is_noted[i])
            variables->items[variables->count++] = &parsed->items[i];
}

bool qi_is_variable(const qi_variables *variables, qi_span name, int64_t number)
{
    for (size_t i = 0; i < variables->count; i++) {
        const qi_syntax *item = variables->items[i];
        if (item->kind == QI_SYNTAX_PARAMETER) {
            if (item->number.integer == number)
                return true;
        } else if (item->name.length == name.length &&
                   memcmp(item->name.start, name.start, (size_t)name.length) == 0) {
            return true;
        }
    }
    return false;
}

qi_value qi_as_variable(qi_value value, bool is_argument, bool writes)
{
    if (value.kind != QI_VALUE_ARRAY || value.mark || qi_sparse_hooks_of(value.array) ||
        !qi_is_inexact(qn_dtype_of(value.array)))
        return value;
    if (is_argument && qi_is_watched(value.array)) {
        /* A formula that writes has made a copy, which stands for the array itself. */
        const qi_array *array = qi_array_get(value.array.context, value.array);
        if (array && writes)
            array->storage->is_alias = false;
        return value;
    }
    value.temporary = !is_argument;
    value.array = qn_copy(value.array);
    qi_watch(value.array.context, value.array);
    return value;
}
