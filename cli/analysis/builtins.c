/* What OpenCL's built-in functions do with ids, pointers and images. */
#include "interpreter.h"

#include <stdlib.h>

static value ask_for_id(interpreter *in, id_kind kind, const affine *dimension)
{
    affine id = known_number(0);
    in->usage->uses_groups |= kind != GLOBAL_ID;
    if (!is_known(dimension)) {
        in->usage->has_doubtful_dimensions = true;
        id = irregular_number();
    } else if (dimension->offset >= 0 && dimension->offset < 3) {
        in->usage->dimensions |= 1u << dimension->offset;
        id.strides[kind][dimension->offset].factor = 1;
    }
    return scalar_value(id);
}

static value ask_for_group_size(interpreter *in, const affine *dimension)
{
    in->usage->uses_groups = true;
    if (!is_known(dimension) || dimension->offset < 0 || dimension->offset >= 3)
        return scalar_value(unknown_number());
    int64_t size = in->group[dimension->offset];
    return scalar_value(size ? known_number(size)
                             : (affine){.kind = OFFSET_GROUP_SIZE, .offset = dimension->offset});
}

/* False if the function is not about the grid. */
static bool ask_about_grid(interpreter *in, const char *name, const affine *dimension,
                           value *result)
{
    const affine first = known_number(0);
    if (strcmp(name, "get_global_id") == 0)
        *result = ask_for_id(in, GLOBAL_ID, dimension);
    else if (strcmp(name, "get_local_id") == 0)
        *result = ask_for_id(in, LOCAL_ID, dimension);
    else if (strcmp(name, "get_group_id") == 0)
        *result = ask_for_id(in, GROUP_ID, dimension);
    else if (strcmp(name, "get_global_linear_id") == 0)
        *result = ask_for_id(in, GLOBAL_ID, &first);
    else if (strcmp(name, "get_local_linear_id") == 0)
        *result = ask_for_id(in, LOCAL_ID, &first);
    else if (is_among(name, "get_local_size get_enqueued_local_size"))
        *result = ask_for_group_size(in, dimension);
    else if (strcmp(name, "get_global_size") == 0)
        *result = scalar_value((affine){.kind = OFFSET_GRID_SIZE});
    else if (strcmp(name, "get_num_groups") == 0)
        *result = scalar_value((affine){.kind = OFFSET_GROUP_COUNT});
    else
        return false;
    in->usage->uses_groups |= result->lanes[0].kind == OFFSET_GROUP_COUNT;
    return true;
}

/* `suffix` is what follows "read_image" or "write_image". */
static value use_image(interpreter *in, const char *suffix, const value *image, value coordinates,
                       bool is_write)
{
    uint32_t calls = *suffix == 'u' ? UINT_CALLS : *suffix == 'i' ? INT_CALLS : FLOAT_CALLS;
    for (int i = 0; i < MOST_FOLLOWED_PARAMETERS; i++)
        if (image->targets >> i & 1)
            in->usage->pixel_calls[i] |= calls;
    coordinates.targets = image->targets;
    if (!is_write)
        return read_through(in, &coordinates);
    write_through(in, &coordinates);
    return coordinates;
}

/* Where a function such as vload4 or vstorea_half3 reads or writes. */
static value vector_address(const char *name, const value *index, value pointer)
{
    int64_t width = strtol(name + strcspn(name, "0123456789"), NULL, 10);
    if (width == 3 && strstr(name, "a_half"))
        width = 4;
    pointer.element_bytes *= width ? width : 1;
    return move_pointer(pointer, index->lanes[0]);
}

static value multiply_add(const value *arguments, int count)
{
    value result = arguments[0];
    for (int i = 0; i < LANES; i++) {
        result.lanes[i] = affine_apply("*", result.lanes[i], arguments[1].lanes[i]);
        if (count > 2)
            result.lanes[i] = affine_apply("+", result.lanes[i], arguments[2].lanes[i]);
    }
    return result;
}

/* Any other function may write through its pointers, as the atomic ones and sincos do. */
static value call_other(interpreter *in, const char *name, const value *arguments, int count)
{
    bool copies = starts_with(name, "async_work_group_");
    bool only_looks = starts_with(name, "get_image_") || is_among(name, "printf prefetch");
    bool is_collective = strstr(name, "_group") != NULL;
    in->usage->uses_groups |= is_collective;
    affine result = unknown_number();
    if (starts_with(name, "atom") || is_collective)
        result = irregular_number();
    for (int i = 0; i < count; i++) {
        if (!only_looks && !(copies && i > 0))
            write_through(in, &arguments[i]);
        for (int lane = 0; lane < LANES; lane++)
            result = affine_mix(result, arguments[i].lanes[lane]);
    }
    return scalar_value(result);
}

value call_builtin(interpreter *in, const char *name, const value *arguments, int count)
{
    value result = scalar_value(unknown_number());
    if (ask_about_grid(in, name, count ? arguments->lanes : result.lanes, &result))
        return result;
    if (starts_with(name, "read_image") && count >= 2)
        return use_image(in, name + strlen("read_image"), arguments, arguments[count - 1], false);
    if (starts_with(name, "write_image") && count >= 3) {
        use_image(in, name + strlen("write_image"), arguments, arguments[1], true);
        return result;
    }
    if (starts_with(name, "vload") && count == 2) {
        const value address = vector_address(name, &arguments[0], arguments[1]);
        return read_through(in, &address);
    }
    if (starts_with(name, "vstore") && count == 3) {
        const value address = vector_address(name, &arguments[1], arguments[2]);
        write_through(in, &address);
        return result;
    }
    if (is_among(name, "mul24 mad24") && count >= 2)
        return multiply_add(arguments, count);
    if (starts_with(name, "convert_") && count == 1)
        return arguments[0];
    return call_other(in, name, arguments, count);
}
