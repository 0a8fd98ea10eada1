/* A stencil is an elementwise step whose outputs, the fields, are the next step's inputs, and which
 * reads them only at fixed distances. A group loads a tile with a halo around it, takes several
 * steps in local memory, and stores the middle. Each element has the arithmetic of plain steps.
 *
 * The tile wraps round the ends of the array, which serves rolls. A slice or a constant pad never
 * uses what it would find there. */
#ifndef QI_CODEGEN_STENCIL_H
#define QI_CODEGEN_STENCIL_H

#include "codegen/ir.h"
#include "driver/device.h"

enum { QI_MAX_FIELDS = 4 };

/* The buffers of a plan between which a field is carried. */
typedef struct qi_field {
    int input, output;
} qi_field;

/* Arranges a plan without loops as a stencil, if it is one that tiles make faster on the device. */
bool qi_arrange_stencil(qi_plan *plan, const qi_field *fields, int count, const qi_device *device);
/* Sets the launch for up to `steps` steps, and gives the number that it takes. */
int64_t qi_stencil_launch(qi_plan *plan, const qi_device *device, int64_t steps);

void qi_build_stencil(qi_ir *ir);

/* In a stencil's plan, a read of a field is a QI_STEP_GIVEN with the field as its slot and its
 * distances, down and across, in `inputs`. The load that fills a field's tile, and the store of the
 * field, have its number plus 1 as their `space`. A field's tile has a margin at each end, so that
 * reads from its edge stay inside. */
static inline int qi_tile_margin(const qi_shaping *shaping)
{
    int reach = shaping->reach[0] * shaping->tile + shaping->reach[1];
    return (reach + shaping->width - 1) / shaping->width * shaping->width;
}

static inline int qi_tile_cells(const qi_shaping *shaping)
{
    return shaping->tile * shaping->tile_height + 2 * qi_tile_margin(shaping);
}

#endif
