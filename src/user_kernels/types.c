/* OpenCL's own types, and questions about a table of others. */
#include "user_kernels/types.h"

#include <string.h>

static const struct {
    const char *name;
    qn_dtype dtype;
} SCALARS[] = {{"char", QN_I8},  {"uchar", QN_U8},  {"short", QN_I16}, {"ushort", QN_U16},
               {"int", QN_I32},  {"uint", QN_U32},  {"long", QN_I64},  {"ulong", QN_U64},
               {"half", QN_F16}, {"float", QN_F32}, {"double", QN_F64}};

static const struct {
    const char *suffix;
    int width;
} WIDTHS[] = {{"", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}};

static const struct {
    const char *name;
    qi_type_form form;
} OTHERS[] = {{"void", QI_TYPE_OPAQUE},
              {"image1d_t", QI_TYPE_OPAQUE},
              {"image1d_array_t", QI_TYPE_OPAQUE},
              {"image1d_buffer_t", QI_TYPE_OPAQUE},
              {"image2d_array_t", QI_TYPE_OPAQUE},
              {"image2d_t", QI_TYPE_IMAGE_2D},
              {"image3d_t", QI_TYPE_IMAGE_3D},
              {"sampler_t", QI_TYPE_SAMPLER}};

static bool read_number_type(const char *name, qi_kernel_type *type)
{
    for (size_t i = 0; i < QI_COUNT(SCALARS); i++) {
        size_t length = strlen(SCALARS[i].name);
        if (strncmp(name, SCALARS[i].name, length) != 0)
            continue;
        for (size_t k = 0; k < QI_COUNT(WIDTHS); k++) {
            if (strcmp(name + length, WIDTHS[k].suffix) != 0)
                continue;
            type->form = QI_TYPE_NUMBER;
            type->dtype = SCALARS[i].dtype;
            type->width = WIDTHS[k].width;
            type->size =
                (uint32_t)(type->width == 3 ? 4 : type->width) * qi_types[type->dtype].size;
            return true;
        }
    }
    return false;
}

bool qi_builtin_type(const char *name, qi_kernel_type *type)
{
    static const char ATOMIC[] = "atomic_";
    *type = (qi_kernel_type){.form = QI_TYPE_OPAQUE};
    qi_print(type->name, sizeof type->name, "%s", name);
    for (size_t i = 0; i < QI_COUNT(OTHERS); i++) {
        if (strcmp(name, OTHERS[i].name) == 0) {
            type->form = OTHERS[i].form;
            return true;
        }
    }
    bool is_atomic = strncmp(name, ATOMIC, strlen(ATOMIC)) == 0;
    bool is_enum = qi_word_is(qi_word_at(name), "enum");
    return read_number_type(is_enum ? "int" : is_atomic ? name + strlen(ATOMIC) : name, type);
}

bool qi_find_type(const qi_type_table *table, const char *name, qi_kernel_type *type)
{
    if (qi_builtin_type(name, type))
        return true;
    for (uint32_t i = 0; i < table->type_count; i++) {
        if (strcmp(table->types[i].name, name) == 0) {
            *type = table->types[i];
            return true;
        }
    }
    return false;
}

qn_dtype qi_common_dtype(const qi_type_table *table, const qi_kernel_type *type)
{
    qn_dtype common = type->dtype;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const qi_member *member = &table->members[type->first_member + i];
        qn_dtype dtype = qi_common_dtype(table, &table->types[member->type]);
        if (i && dtype != common)
            return QN_DEFAULT_DTYPE;
        common = dtype;
    }
    return common;
}

size_t qi_count_numbers(const qi_type_table *table, const qi_kernel_type *type)
{
    size_t count = type->form == QI_TYPE_NUMBER ? (size_t)type->width : 0;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const qi_member *member = &table->members[type->first_member + i];
        const qi_kernel_type *inner = &table->types[member->type];
        size_t each = qi_count_numbers(table, inner);
        if (!each || !inner->size)
            return 0;
        count += each * (member->size / inner->size);
    }
    return count;
}

size_t qi_locate_number(const qi_type_table *table, const qi_kernel_type *type, size_t number,
                        qn_dtype *dtype)
{
    for (uint32_t i = 0; i < type->member_count; i++) {
        const qi_member *member = &table->members[type->first_member + i];
        const qi_kernel_type *inner = &table->types[member->type];
        size_t each = qi_count_numbers(table, inner), all = each * (member->size / inner->size);
        if (each && number < all)
            return member->offset + number / each * inner->size +
                   qi_locate_number(table, inner, number % each, dtype);
        number -= all;
    }
    *dtype = type->dtype;
    return number * qi_types[type->dtype].size;
}
