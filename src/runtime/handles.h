/* The table behind every kind of handle, and the scopes that own its entries. */
#ifndef QI_RUNTIME_HANDLES_H
#define QI_RUNTIME_HANDLES_H

#include <quern/types.h>

typedef struct qi_handle_kind {
    const char *name; /* "array", as messages call it */
    void (*destroy)(qn_context *ctx, void *object);
} qi_handle_kind;

/* The fields that all public handle types have. */
typedef struct qi_handle {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qi_handle;

#define QI_HANDLE(public) ((qi_handle){(public).context, (public).slot, (public).generation})

typedef struct qi_slot {
    const qi_handle_kind *kind; /* NULL when free */
    void *object;
    uint32_t generation;
    uint32_t scope;
    uint32_t previous; /* in its scope; slot 0 is never used, and ends a list */
    uint32_t next;     /* in its scope, or among the free slots */
} qi_slot;

typedef struct qi_scope_entry {
    uint32_t serial;
    uint32_t first;
} qi_scope_entry;

typedef struct qi_handles {
    qi_slot *slots;
    size_t slot_count, slot_capacity;
    uint32_t first_free;
    qi_scope_entry *scopes; /* entry 0 is the context */
    size_t scope_count, scope_capacity;
    uint32_t last_serial;
} qi_handles;

bool qi_handles_start(qn_context *ctx);
void qi_handles_end(qn_context *ctx);

/* Gives `object` to the innermost scope. On failure it destroys it, and the handle is empty. */
qi_handle qi_handle_create(qn_context *ctx, const qi_handle_kind *kind, void *object);
/* The object, or NULL without raising anything. */
void *qi_handle_peek(qi_handle handle, const qi_handle_kind *kind);
/* The object of a live handle of `ctx`, or an error that says what is wrong with the handle. */
void *qi_handle_get(qn_context *ctx, qi_handle handle, const qi_handle_kind *kind);

/* What the public free and keep functions of each kind do. They run after an error too. */
void qi_handle_free(const char *operation, qi_handle handle, const qi_handle_kind *kind);
void qi_handle_keep(const char *operation, qi_handle handle, const qi_handle_kind *kind);
/* Ends a scope, and passes `result` to the one around it if it would have died. */
void qi_scope_return(const char *operation, qn_scope scope, qi_handle result,
                     const qi_handle_kind *kind);
/* Moves a live handle out of an open scope, for a function that has several results. */
void qi_scope_pass(qn_scope scope, qi_handle live);

/* Gives memory from malloc to the innermost scope; NULL if it is NULL or that fails. */
void *qi_scope_own(qn_context *ctx, void *memory);
/* The same for the scope around `scope`. */
void *qi_scope_own_outside(qn_scope scope, void *memory);

struct qi_text;
/* The same for text, which is left empty. "" on failure. */
const char *qi_scope_own_text(qn_context *ctx, struct qi_text *text);

#endif
