/* Moves NumPy's records to a kernel's structs, and back. The two need not have one layout. */
#include "record_header.h"
#include "run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PREFIX_BYTES = 12, MOST_HEADER_BYTES = 1 << 20 };

typedef struct record_file {
    record_header header;
    char *contents; /* of the whole file */
    size_t start;   /* of the records in it */
    size_t count;
    /* For each of the struct's numbers, the one of a record that it comes from. NULL if the
     * struct's numbers are unknown, and the bytes go as they are. */
    record_number *matches;
} record_file;

/* The text of the header, or NULL if this is no .npy file; the library then says what is wrong. */
static const char *read_header_text(arena *memory, FILE *in, size_t *end)
{
    unsigned char prefix[PREFIX_BYTES];
    if (fread(prefix, 1, sizeof prefix, in) != sizeof prefix || memcmp(prefix, "\x93NUMPY", 6) != 0)
        return NULL;
    size_t start = prefix[6] == 1 ? 10 : 12, length = 0;
    for (size_t i = start; i > 8; i--)
        length = length << 8 | prefix[i - 1];
    if (length > MOST_HEADER_BYTES || fseek(in, (long)start, SEEK_SET) != 0)
        return NULL;
    char *text = arena_allocate(memory, length + 1);
    *end = start + length;
    return fread(text, 1, length, in) == length ? text : NULL;
}

/* Gives NULL, or the reason why it cannot. */
static const char *read_contents(arena *memory, FILE *in, off_t file_bytes, record_file *file)
{
    double count = 1;
    for (int axis = 0; axis < file->header.shape.rank; axis++)
        count *= (double)file->header.shape.dims[axis];
    double bytes = (double)file->start + count * (double)file->header.record_bytes;
    if (bytes > (double)file_bytes)
        return "it is cut short";
    if (bytes > (double)(SIZE_MAX / 2))
        return "it is too large for this host";
    file->count = (size_t)count;
    file->contents = arena_allocate(memory, (size_t)bytes);
    rewind(in);
    return fread(file->contents, 1, (size_t)bytes, in) == (size_t)bytes ? NULL
                                                                        : "it cannot be read";
}

/* The record's number that lies where the struct's does and has its type, or NULL. */
static const record_number *find_twin(const invocation *s, const binding *b, size_t number)
{
    const record_header *header = &b->records->header;
    record_number own = {0};
    qn_kernel_number(s->kernel, (size_t)(b - s->bindings), number, &own.offset, &own.dtype);
    for (size_t i = 0; i < header->number_count; i++)
        if (header->numbers[i].offset == own.offset && header->numbers[i].dtype == own.dtype)
            return &header->numbers[i];
    return NULL;
}

/* Numbers are matched in their order. A record with more numbers fits if it has the struct's own
 * layout, as one does that spells out the unused fourth number of a float3. */
static bool match_numbers(invocation *s, const binding *b)
{
    record_file *file = b->records;
    size_t count = b->parameter.number_count;
    if (count && count == file->header.number_count) {
        file->matches = file->header.numbers;
        return true;
    }
    if (file->header.record_bytes != b->parameter.element_bytes)
        return false;
    file->matches = count ? arena_allocate(&s->memory, count * sizeof *file->matches) : NULL;
    for (size_t i = 0; i < count; i++) {
        const record_number *twin = find_twin(s, b, i);
        if (!twin)
            return false;
        file->matches[i] = *twin;
    }
    return true;
}

static void copy_number(char *to, const char *from, size_t bytes, bool is_swapped)
{
    for (size_t i = 0; i < bytes; i++)
        to[i] = from[is_swapped ? bytes - 1 - i : i];
}

/* Moves one number of each struct from its record, or to it. */
static void move_number(const invocation *s, const binding *b, size_t number, char *structs,
                        bool to_structs)
{
    const record_file *file = b->records;
    struct side {
        char *first;
        size_t pitch;
        record_number number;
    } sides[] = {{file->contents + file->start, file->header.record_bytes, file->matches[number]},
                 {structs, b->parameter.element_bytes}};
    if (qn_kernel_number(s->kernel, (size_t)(b - s->bindings), number, &sides[1].number.offset,
                         &sides[1].number.dtype) != QN_OK)
        return;
    const struct side *from = &sides[!to_structs], *to = &sides[to_structs];
    size_t from_bytes = qn_dtype_size(from->number.dtype),
           to_bytes = qn_dtype_size(to->number.dtype);
    char *column = allocate_or_exit((file->count + 1) * sizeof(double));
    for (size_t i = 0; i < file->count; i++)
        copy_number(column + i * from_bytes, from->first + i * from->pitch + from->number.offset,
                    from_bytes, from->number.is_swapped);
    if (from->number.dtype != to->number.dtype) {
        qn_array given = qn_from_host(s->ctx, from->number.dtype, QN_SHAPE(file->count), column,
                                      file->count * from_bytes);
        qn_to_host(convert_to(s, b, given, to->number.dtype), to->number.dtype, column,
                   file->count * to_bytes);
    }
    for (size_t i = 0; i < file->count && qn_error(s->ctx) == QN_OK; i++)
        copy_number(to->first + i * to->pitch + to->number.offset, column + i * to_bytes, to_bytes,
                    to->number.is_swapped);
    free(column);
}

static qn_array make_structs(invocation *s, const binding *b)
{
    const record_file *file = b->records;
    size_t bytes = file->count * b->parameter.element_bytes;
    char *structs =
        file->matches ? arena_allocate(&s->memory, bytes) : file->contents + file->start;
    for (size_t i = 0; file->matches && i < b->parameter.number_count; i++)
        move_number(s, b, i, structs, true);
    qn_shape shape = file->header.shape;
    shape.dims[shape.rank++] = (int64_t)b->parameter.element_bytes;
    return qn_from_host(s->ctx, QN_U8, shape, structs, bytes);
}

bool load_records(invocation *s, binding *b, qn_array *bytes)
{
    struct stat facts;
    if (stat(b->text, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    FILE *in = fopen(b->text, "rbe");
    if (!in)
        return false;
    record_file *file = arena_allocate(&s->memory, sizeof *file);
    const char *text = read_header_text(&s->memory, in, &file->start), *fault = NULL;
    if (text && describes_records(text)) {
        b->records = file;
        fault = parse_record_header(&s->memory, text, &file->header);
        fault = fault ? fault : read_contents(&s->memory, in, facts.st_size, file);
    }
    fclose(in);
    if (!b->records)
        return false;
    *bytes = (qn_array){s->ctx};
    if (fault)
        refuse_binding(s, b, QN_ERROR_FORMAT, "cannot take %s: %s", b->text, fault);
    else if (!match_numbers(s, b))
        refuse_binding(s, b, QN_ERROR_TYPE,
                       "has %zu numbers in %zu bytes, and a record of %s has %zu in %zu",
                       b->parameter.number_count, b->parameter.element_bytes, b->text,
                       file->header.number_count, file->header.record_bytes);
    else
        *bytes = make_structs(s, b);
    return true;
}

static void write_contents(FILE *out, const void *records)
{
    const record_file *file = records;
    fwrite(file->contents, 1, file->start + file->count * file->header.record_bytes, out);
}

void save_records(const invocation *s, const binding *b)
{
    const record_file *file = b->records;
    size_t bytes = file->count * b->parameter.element_bytes;
    char *structs = allocate_or_exit(bytes + 1);
    if (qn_to_host(b->array, QN_U8, structs, bytes) == QN_OK && !file->matches)
        memcpy(file->contents + file->start, structs, bytes);
    for (size_t i = 0; file->matches && i < b->parameter.number_count; i++)
        move_number(s, b, i, structs, false);
    free(structs);
    if (qn_error(s->ctx) == QN_OK && !write_whole(b->output, write_contents, file))
        refuse_binding(s, b, QN_ERROR_FILE, "cannot be written to %s: %s", b->output,
                       strerror(errno));
}
