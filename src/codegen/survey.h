/* A walk over pending work, which fills in each node's `visit` for the kernel that comes next. */
#ifndef QI_CODEGEN_SURVEY_H
#define QI_CODEGEN_SURVEY_H

#include "graph/node.h"

typedef struct qi_survey {
    uint64_t stamp;  /* add 1 to start afresh */
    int64_t largest; /* the size of the largest node seen */
} qi_survey;

void qi_survey_add(qi_survey *survey, qi_node *root);

/* The first reduction of which a node that `reduces` is elementwise work. */
qi_node *qi_survey_anchor(qi_node *node);

/* A pending node about halfway down a surveyed one, to compute first; NULL if there is none. */
qi_node *qi_survey_halfway(qi_node *root);

#endif
