/* Runs a formula's loops: as a routine where the block can be one, and otherwise step by step. */
#include "formula/global.h"
#include "formula/machine.h"

#include <quern/elementwise.h>
#include <quern/routine.h>
#include <quern/sparse.h>
#include <stdlib.h>
#include <string.h>

/* How the block and the rest of the formula use a name. */
typedef enum use { READ_FIRST = 1, CHANGED = 2, SURELY_BOUND = 4, NEEDED_AFTER = 8 } use;

typedef struct loop {
    qi_machine *m;
    const qi_syntax *item;
    int64_t start, step, count; /* of a range */
    /* The names that pass from step to step, and then those that only outlast the loop. */
    qi_binding **ports;
    size_t carried, port_count;
    bool counts;     /* the block reads the loop's variable, which is then the first input */
    bool is_refused; /* the block did what the body of a routine cannot */
} loop;

static bool is_while(const loop *l)
{
    return l->item->kind == QI_SYNTAX_WHILE;
}

static size_t place_of(const qi_machine *m, const qi_syntax *item)
{
    return (size_t)(item - m->parsed->items);
}

static void read_range(loop *l, const qi_value *operands)
{
    qn_context *ctx = l->m->ctx;
    int64_t bounds[] = {0, 0, 1};
    for (int i = 0; i < l->item->children; i++) {
        if (operands[i].keyword.length)
            qi_raise(ctx, QN_ERROR_FORMULA, "range takes no keywords");
        bounds[l->item->children == 1 ? 1 : i] = qi_value_int(ctx, &operands[i], "a range's bound");
    }
    if (bounds[2] == 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "a range's step cannot be 0");
    l->start = bounds[0];
    l->step = bounds[2];
    int64_t low = bounds[l->step < 0], high = bounds[l->step > 0];
    if (ctx->status || low >= high)
        return;
    uint64_t stride = l->step < 0 ? -(uint64_t)l->step : (uint64_t)l->step;
    uint64_t count = ((uint64_t)high - (uint64_t)low - 1) / stride + 1;
    l->count = count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

static void bind_variable(const loop *l, int64_t steps_before)
{
    uint64_t value = (uint64_t)l->start + (uint64_t)steps_before * (uint64_t)l->step;
    qi_value number = qi_array_value(qn_scalar_int(l->m->ctx, (int64_t)value));
    number.temporary = true;
    qi_bind(l->m, l->item->name, number);
    qi_end_statement(l->m);
}

static uint8_t *use_of(const qi_machine *m, uint8_t *uses, const qi_syntax *item)
{
    return &uses[qi_binding_of(m, item->name) - m->names];
}

/* A `while` tests its condition after the block, so that a name which it reads may be a new one. */
static void survey(const loop *l, uint8_t *uses)
{
    const qi_machine *m = l->m;
    const qi_syntax *items = m->parsed->items;
    size_t inner_end = 0; /* of the loops inside, whose blocks may never run */
    for (size_t i = l->item->block; i < l->item->end; i++) {
        qi_syntax_kind kind = items[i].kind;
        bool binds = kind == QI_SYNTAX_ASSIGN || kind == QI_SYNTAX_UNPACK || kind == QI_SYNTAX_FOR;
        inner_end = items[i].end > inner_end ? items[i].end : inner_end;
        if (!binds && kind != QI_SYNTAX_NAME && kind != QI_SYNTAX_WRITE)
            continue;
        uint8_t *uses_of_name = use_of(m, uses, &items[i]);
        bool is_new = binds && (i >= inner_end || !qi_binding_of(m, items[i].name)->is_bound);
        if (!is_new && !(*uses_of_name & SURELY_BOUND))
            *uses_of_name |= READ_FIRST;
        *uses_of_name |= (kind == QI_SYNTAX_NAME ? 0 : CHANGED) | (is_new ? SURELY_BOUND : 0);
    }
    /* A loop around this one comes back to what stands before it. */
    size_t first = m->outermost_loop == l->item ? l->item->end : place_of(m, m->outermost_loop);
    for (size_t i = first; i < m->parsed->count; i++)
        if (items[i].kind == QI_SYNTAX_NAME && (i < l->item->block || i >= l->item->end))
            *use_of(m, uses, &items[i]) |= NEEDED_AFTER;
}

static bool is_dense_array(const qi_binding *binding)
{
    const qi_value *value = &binding->value;
    return binding->is_bound && value->kind == QI_VALUE_ARRAY && !qn_is_sparse(value->array);
}

/* Lists the ports, and says whether a routine can have them. */
static bool find_ports(loop *l, uint8_t *uses)
{
    qi_machine *m = l->m;
    survey(l, uses);
    uint8_t *variable = is_while(l) ? NULL : use_of(m, uses, l->item);
    l->counts = variable && *variable & READ_FIRST;
    bool suits = true;
    for (size_t i = 0; i <= m->name_mask; i++) {
        if (uses[i] & CHANGED && uses[i] & READ_FIRST) {
            l->ports[l->carried++] = &m->names[i];
            suits &= is_dense_array(&m->names[i]);
        }
    }
    l->port_count = l->carried;
    for (size_t i = 0; i <= m->name_mask; i++)
        if ((uses[i] & (CHANGED | READ_FIRST | NEEDED_AFTER)) == (CHANGED | NEEDED_AFTER))
            l->ports[l->port_count++] = &m->names[i];
    return suits && l->carried > 0 && !(variable && *variable & CHANGED);
}

/* The condition as a single bool. It is in the scope of a statement that is still under way. */
static qn_array condition_of(const loop *l)
{
    qi_machine *m = l->m;
    const qi_value value = qi_run_items(m, place_of(m, l->item) + 1, l->item->block);
    qn_array condition = qi_value_array(m->ctx, &value, "the condition");
    m->ctx->place.offset = l->item->offset;
    if ((value.mark && qn_ndim(condition) > 0) || qn_size(condition) != 1)
        qi_raise(m->ctx, QN_ERROR_SHAPE,
                 "the condition must be a single value; reduce it with any or all");
    return qn_astype(condition, QN_BOOL);
}

static bool condition_holds(const loop *l)
{
    bool holds = qn_item_int(condition_of(l)) != 0;
    qi_end_statement(l->m);
    return holds;
}

static bool may_be_listed(const qi_machine *m, qn_array a)
{
    for (const qi_binding *name = m->names; name <= m->names + m->name_mask; name++)
        for (int i = 0; i < name->value.count; i++)
            if (qi_is_sequence(&name->value.items[i]) || name->value.items[i].array.slot == a.slot)
                return true;
    return false;
}

/* Whether a write to this name would show through another. */
static bool is_aliased(const qi_machine *m, const qi_binding *binding)
{
    const qi_array *array = qi_array_get_any(m->ctx, binding->value.array);
    if (!array || !m->parsed->writes)
        return false;
    return array->storage->references > 1 || array->read_only ||
           may_be_listed(m, binding->value.array);
}

/* The body of the routine. It leaves the names in disorder, so the caller keeps a copy of them. */
static void trace_step(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    loop *l = user;
    qi_machine *m = l->m;
    m->epoch++;
    if (l->counts) {
        qi_bind(m, l->item->name, qi_array_value(inputs[0]));
        outputs[0] = qn_add(inputs[0], qi_literal(ctx, qi_scalar_int(l->step)));
    }
    for (size_t i = 0; i < l->carried; i++) {
        /* A write to an input is an error, which sends a name that is aliased to plain steps. */
        qn_array input = inputs[l->counts + i];
        qi_value value = qi_array_value(l->ports[i]->may_share ? input : qn_copy(input));
        value.temporary = !l->ports[i]->may_share;
        qi_bind(m, l->ports[i]->name, value);
    }
    qi_run_items(m, l->item->block, l->item->end);
    for (size_t i = 0; i < l->port_count && !ctx->status; i++) {
        if (!is_dense_array(l->ports[i]) || is_aliased(m, l->ports[i]))
            qi_raise(ctx, QN_ERROR_UNSUPPORTED, "a routine cannot give this value");
        outputs[l->counts + i] = l->ports[i]->value.array;
    }
    if (is_while(l) && !ctx->status)
        outputs[l->port_count] = qn_logical_not(condition_of(l));
}

/* `user` points to the loop's address, which is NULL once the loop has ended. A gradient through
 * the routine can still call its body after that. */
static void step_body(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    loop *l = *(loop **)user;
    if (!l) {
        ctx->place.operation = "qn_grad";
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "a gradient passes through a formula's loop only within that formula; take it "
                 "there, with grad, or repeat a routine");
        return;
    }
    const qi_machine before = *l->m;
    size_t bytes = (before.name_mask + 1) * sizeof *before.names;
    qi_binding *names = qi_scope_own(ctx, malloc(bytes));
    if (!names)
        return;
    memcpy(names, before.names, bytes);
    ctx->place.pinned = true;
    trace_step(ctx, inputs, outputs, l);
    l->is_refused |= ctx->status && ctx->status != QN_ERROR_MEMORY && ctx->status != QN_ERROR_INDEX;
    memcpy(before.names, names, bytes);
    *l->m = before;
}

/* Whether the formula may take a gradient through the loop, which then takes plain steps. */
static bool is_differentiated(const loop *l)
{
    const qi_machine *m = l->m;
    size_t first = m->outermost_loop == l->item ? l->item->end : place_of(m, m->outermost_loop);
    for (size_t i = 0; i < m->variables.count; i++) {
        size_t place = place_of(m, m->variables.items[i]);
        if (place >= first && (place < l->item->block || place >= l->item->end))
            return true;
    }
    return false;
}

/* Takes all the steps, with room for the inputs and the outputs at `arrays`. False if the block
 * cannot be a routine, which leaves no trace: plain steps then do the work, or find the error. */
static bool run_as_routine(loop *l, qn_array *arrays)
{
    qi_machine *m = l->m;
    qn_context *ctx = m->ctx;
    size_t input_count = l->counts + l->carried;
    qn_array *outputs = arrays + input_count;
    if (l->counts)
        arrays[0] = qn_scalar_int(ctx, l->start);
    for (size_t i = 0; i < l->carried; i++) {
        l->ports[i]->may_share = is_aliased(m, l->ports[i]);
        arrays[l->counts + i] = l->ports[i]->value.array;
    }
    loop **link = malloc(sizeof(loop *));
    if (!link) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return true;
    }
    *link = l;
    qn_routine routine =
        qn_compile(ctx, step_body, input_count, l->counts + l->port_count + is_while(l), link);
    if (qn_routine_on_release(routine, free) != QN_OK) {
        free(link);
        return true;
    }
    qn_error_callback observer = ctx->observer;
    ctx->observer = NULL;
    if (is_while(l))
        qn_routine_until(routine, INT64_MAX, arrays, outputs, NULL);
    else
        qn_routine_repeat(routine, l->count, arrays, outputs);
    ctx->observer = observer;
    *link = NULL;
    qn_routine_free(routine);
    if (l->is_refused)
        qn_error_clear(ctx);
    else if (ctx->status && observer)
        observer(ctx->status, qn_error_message(ctx), ctx->observer_user);
    for (size_t i = 0; i < l->port_count && !l->is_refused && !ctx->status; i++) {
        qi_value value = qi_array_value(outputs[l->counts + i]);
        value.temporary = true;
        qi_bind(m, l->ports[i]->name, value);
    }
    qi_end_statement(m);
    return !l->is_refused;
}

/* Computes what a step carries, so that each step has the same schedule. `arrays` is room. */
static void finish_step(const loop *l, qn_array *arrays)
{
    size_t count = 0;
    for (size_t i = 0; i < l->carried; i++)
        if (!l->ports[i]->value.mark && is_dense_array(l->ports[i]))
            arrays[count++] = l->ports[i]->value.array;
    if (!l->m->ctx->recording)
        qn_eval_all(arrays, count);
}

static void run_steps(loop *l)
{
    qi_machine *m = l->m;
    qn_context *ctx = m->ctx;
    size_t room = m->name_mask + 1;
    uint8_t *uses = calloc(room, sizeof *uses);
    qn_array *arrays = calloc(2 * room + 3, sizeof *arrays);
    l->ports = calloc(room, sizeof(qi_binding *));
    if (!uses || !arrays || !l->ports) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        goto cleanup;
    }
    /* An interceptor must see each call, and may wait for other processes in it. */
    bool suits =
        find_ports(l, uses) && !qi_has_own_interceptor(m->options) && (is_while(l) || l->count > 1);
    if (suits && !is_differentiated(l) && run_as_routine(l, arrays)) {
        if (!is_while(l))
            bind_variable(l, l->count - 1);
        goto cleanup;
    }
    bool goes_on = true;
    for (int64_t steps = 0; goes_on && !ctx->status; steps++) {
        if (!is_while(l))
            bind_variable(l, steps);
        const int64_t joined_items = m->joined_items;
        qi_run_items(m, l->item->block, l->item->end);
        m->joined_items = joined_items;
        finish_step(l, arrays);
        goes_on = is_while(l) ? condition_holds(l) : steps + 1 < l->count;
    }
cleanup:
    free(uses);
    free(arrays);
    free(l->ports);
}

void qi_run_loop(qi_machine *m, const qi_syntax *item, const qi_value *operands)
{
    loop l = {m, item};
    if (!is_while(&l))
        read_range(&l, operands);
    qi_end_statement(m);
    if (!(is_while(&l) ? condition_holds(&l) : l.count > 0) || m->ctx->status)
        return;
    const qi_syntax *outermost = m->outermost_loop;
    m->outermost_loop = outermost ? outermost : item;
    run_steps(&l);
    m->outermost_loop = outermost;
}
