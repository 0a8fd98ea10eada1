/* Compares a described struct with the struct that a kernel declares. */
#include "user_kernels/call.h"

#include <string.h>

typedef struct side {
    const qi_type_table *table;
    const qi_kernel_type *type;
} side;

/* The kernel's member of the same name, or else the one at the same place. */
static const qi_member *counterpart(side kernel, const qi_member *ours)
{
    const qi_member *placed = NULL;
    for (uint32_t i = 0; i < kernel.type->member_count; i++) {
        const qi_member *member = &kernel.table->members[kernel.type->first_member + i];
        if (strcmp(member->name, ours->name) == 0)
            return member;
        placed = member->offset == ours->offset ? member : placed;
    }
    return placed;
}

static bool is_same_form(const qi_kernel_type *ours, const qi_kernel_type *theirs)
{
    return theirs->form == QI_TYPE_OPAQUE ||
           (ours->form == theirs->form && ours->dtype == theirs->dtype);
}

static bool match(const qi_call *call, side described, side kernel)
{
    const char *name = described.type->name;
    for (uint32_t i = 0; kernel.type->member_count && i < described.type->member_count; i++) {
        const qi_member *ours = &described.table->members[described.type->first_member + i];
        const qi_member *theirs = counterpart(kernel, ours);
        if (!theirs)
            return qi_refuse(call, QN_ERROR_TYPE, "got a '%s', whose field '%s' the kernel lacks",
                             name, ours->name);
        side inner = {described.table, &described.table->types[ours->type]};
        side other = {kernel.table, &kernel.table->types[theirs->type]};
        if (ours->offset != theirs->offset || ours->size != theirs->size ||
            !is_same_form(inner.type, other.type))
            return qi_refuse(call, QN_ERROR_TYPE,
                             "got a '%s', whose field '%s' is %u bytes of %s at offset %u; in the "
                             "kernel it is %u bytes of %s at offset %u",
                             name, ours->name, ours->size, inner.type->name, ours->offset,
                             theirs->size, other.type->name, theirs->offset);
        if (inner.type->form == QI_TYPE_STRUCT && !match(call, inner, other))
            return false;
    }
    return !kernel.type->size || kernel.type->size == described.type->size ||
           qi_refuse(call, QN_ERROR_TYPE, "got a '%s' of %u bytes, and the kernel's '%s' has %u",
                     name, described.type->size, kernel.type->name, kernel.type->size);
}

bool qi_check_struct(const qi_call *call, qi_user_parameter *parameter, const qi_struct *described)
{
    if (qi_hash_equal(parameter->matched_struct, described->program->key))
        return true;
    if (!is_same_form(&described->type, &parameter->type))
        return qi_refuse(call, QN_ERROR_TYPE, "got the struct '%s'", described->type.name);
    if (!match(call, (side){&described->table, &described->type},
               (side){&call->self->notes.table, &parameter->type}))
        return false;
    parameter->matched_struct = described->program->key;
    return true;
}
