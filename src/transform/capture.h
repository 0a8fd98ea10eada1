/* Lists the pending work below some nodes, and copies it without its repetitions.
 *
 * A schedule is planned on the copy, so planning changes nothing that a handle can see. */
#ifndef QI_TRANSFORM_CAPTURE_H
#define QI_TRANSFORM_CAPTURE_H

#include "graph/node.h"

/* Starts as {0}, and may be used again. */
typedef struct qi_capture {
    qi_node **nodes; /* borrowed; each comes after its inputs */
    uint8_t *marks;  /* qi_mark */
    size_t count, room, mark_room;
    /* All that a schedule depends on: not the buffers, nor the values of scalars that vary. */
    uint64_t *words;
    size_t word_count, word_room;
    bool has_attachments;
    bool failed; /* memory ran out */
} qi_capture;

typedef struct qi_targets {
    qi_node *const *nodes;
    size_t count;
    bool are_early; /* all but the first, which is an update; see QI_MARK_EARLY */
    /* A node below them that the caller holds, and will not need again. May be NULL. */
    const qi_node *consumed;
    /* A global node then has this rank's part computed, where it would otherwise be refused. */
    bool may_stay_sharded;
} qi_targets;

/* Work that no root needs is left out. `stamp` is one that no node has. */
void qi_capture_graph(qi_capture *capture, const qi_targets *roots, uint64_t stamp);
void qi_capture_add_word(qi_capture *capture, uint64_t word);
void qi_capture_free(qi_capture *capture);

/* Sets copies[i] to a reference to the copy of node i; the caller has set those of the data. Nodes
 * that do the same to the same inputs get one copy, whose `source` is the first of them. Scalars
 * become variables, unless they are literal. False if memory ran out; the rest are then NULL. */
bool qi_copy_graph(const qi_capture *capture, qi_node **copies);

#endif
