/* The primitive that joins arrays along an axis. */
#ifndef QI_ARRAY_JOIN_H
#define QI_ARRAY_JOIN_H

#include "graph/primitive.h"

/* Its parameters. The parts have the result's type, and none is empty. */
typedef struct qi_join {
    int32_t axis, count;
} qi_join;

extern const qi_primitive qi_join_primitive;

#endif
