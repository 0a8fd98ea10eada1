/* TIFF through libtiff. Grey and RGB samples keep their type, and other kinds become 8-bit colours.
 */
#include "picture/codec.h"

#ifdef QI_HAS_TIFF
#include "base/library.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(TIFFClientOpenExt) \
    X(TIFFClose) \
    X(TIFFComputeStrip) \
    X(TIFFComputeTile) \
    X(TIFFDefaultStripSize) \
    X(TIFFGetField) \
    X(TIFFIsTiled) \
    X(TIFFNumberOfDirectories) \
    X(TIFFOpenOptionsAlloc) \
    X(TIFFOpenOptionsFree) \
    X(TIFFOpenOptionsSetErrorHandlerExtR) \
    X(TIFFOpenOptionsSetMaxSingleMemAlloc) \
    X(TIFFOpenOptionsSetWarningHandlerExtR) \
    X(TIFFReadEncodedStrip) \
    X(TIFFReadEncodedTile) \
    X(TIFFReadRGBAImageOriented) \
    X(TIFFSetDirectory) \
    X(TIFFSetField) \
    X(TIFFWriteDirectory) \
    X(TIFFWriteScanline)
#define SYMBOL(function) {#function, &libtiff.function},
static struct { FUNCTIONS(QI_FUNCTION_POINTER) } libtiff;
static const qi_symbol SYMBOLS[] = {FUNCTIONS(SYMBOL)};
/* clang-format on */
static qi_library library = {QI_TIFF_SONAME, "TIFF", "libtiff, 4.5 or later", SYMBOLS,
                             QI_COUNT(SYMBOLS)};

/* Some of TIFF's codecs have no bound on how far they pack. A picture up to this size, or a tile of
 * it, is taken on trust. A larger one must not claim more than this ratio. */
enum { TRUSTED_BYTES = 16 << 20, BEST_RATIO = 1 << 15 };

/* The stream under a TIFF, and the first complaint that libtiff had about it. */
typedef struct tiff_file {
    FILE *stream;
    int64_t bytes;
    bool is_decoding;
    char problem[200];
} tiff_file;

static tmsize_t read_bytes(thandle_t file, void *data, tmsize_t bytes)
{
    return (tmsize_t)fread(data, 1, (size_t)bytes, ((tiff_file *)file)->stream);
}

static tmsize_t write_bytes(thandle_t file, void *data, tmsize_t bytes)
{
    return (tmsize_t)fwrite(data, 1, (size_t)bytes, ((tiff_file *)file)->stream);
}

static toff_t seek(thandle_t file, toff_t offset, int whence)
{
    FILE *stream = ((tiff_file *)file)->stream;
    return fseeko(stream, (off_t)offset, whence) == 0 ? (toff_t)ftello(stream) : (toff_t)-1;
}

static toff_t length_of(thandle_t file)
{
    return (toff_t)((tiff_file *)file)->bytes;
}

static int leave_open(thandle_t file)
{
    (void)file;
    return 0;
}

QI_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *user, const char *module, const char *format, va_list values)
{
    tiff_file *file = user;
    (void)tiff, (void)module;
    if (!*file->problem)
        qi_vprint(file->problem, sizeof file->problem, format, values);
    return 1;
}

/* The decoders of JPEG and fax data only warn of damage, and make up the pixels. Other warnings are
 * about tags. */
QI_PRINTF(4, 0)
static int on_warning(TIFF *tiff, void *user, const char *module, const char *format,
                      va_list values)
{
    bool is_damage = module && (strcmp(module, "JPEGLib") == 0 || strncmp(module, "Fax", 3) == 0);
    return ((tiff_file *)user)->is_decoding && is_damage
               ? on_error(tiff, user, module, format, values)
               : 1;
}

static TIFF *open_tiff(tiff_file *file, const char *mode, uint64_t limit)
{
    TIFFOpenOptions *options = libtiff.TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    libtiff.TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    libtiff.TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    libtiff.TIFFOpenOptionsSetMaxSingleMemAlloc(options,
                                                (tmsize_t)(limit < PTRDIFF_MAX ? limit : 0));
    TIFF *tiff = libtiff.TIFFClientOpenExt("TIFF", mode, file, read_bytes, write_bytes, seek,
                                           leave_open, length_of, NULL, NULL, options);
    libtiff.TIFFOpenOptionsFree(options);
    return tiff;
}

static bool fail_damaged(const tiff_file *file, qi_error *error)
{
    return qi_error_set(error, QN_ERROR_FORMAT,
                        "the TIFF is damaged, or of a kind that is not read: %s",
                        *file->problem ? qi_excerpt_of(file->problem, strlen(file->problem)).text
                                       : "it is cut short");
}

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t otherwise)
{
    uint16_t value;
    return libtiff.TIFFGetField(tiff, tag, &value) ? value : otherwise;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t otherwise)
{
    uint32_t value;
    return libtiff.TIFFGetField(tiff, tag, &value) ? value : otherwise;
}

/* The type of samples that an array can hold as they are stored, or QN_DEFAULT_DTYPE. */
static qn_dtype stored_type(TIFF *tiff)
{
    static const char KINDS[] = {[SAMPLEFORMAT_UINT] = 'u',
                                 [SAMPLEFORMAT_INT] = 'i',
                                 [SAMPLEFORMAT_IEEEFP] = 'f',
                                 [SAMPLEFORMAT_VOID] = 'u'};
    uint16_t colours = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    uint16_t format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    uint16_t bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    bool is_plain = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_RGB;
    /* libtiff's own conversion would drop the low byte of these. */
    is_plain |= colours == PHOTOMETRIC_MINISWHITE && bits > 8;
    if (!is_plain || format >= sizeof KINDS)
        return QN_DEFAULT_DTYPE;
    for (qn_dtype dtype = QN_I8; dtype <= QN_F64; dtype++)
        if (qi_types[dtype].kind == KINDS[format] && 8 * qi_types[dtype].size == bits)
            return dtype;
    return QN_DEFAULT_DTYPE;
}

/* A strip or a tile. It holds every channel of its pixels, or in a planar file only one. */
typedef struct block {
    size_t width, height;
    size_t pixel_bytes;
    size_t x, y, plane; /* where it belongs */
    unsigned char *data;
} block;

static bool read_block(TIFF *tiff, const block *part, qi_picture *picture)
{
    size_t rows = (size_t)qi_min((int64_t)part->height, (int64_t)(picture->height - part->y));
    size_t columns = (size_t)qi_min((int64_t)part->width, (int64_t)(picture->width - part->x));
    size_t size = qi_picture_pixel_bytes(picture), pitch = part->width * part->pixel_bytes;
    uint32_t x = (uint32_t)part->x, y = (uint32_t)part->y;
    uint16_t plane = (uint16_t)part->plane;
    tmsize_t bytes = (tmsize_t)(rows * pitch), found;
    if (libtiff.TIFFIsTiled(tiff))
        found = libtiff.TIFFReadEncodedTile(tiff, libtiff.TIFFComputeTile(tiff, x, y, 0, plane),
                                            part->data, (tmsize_t)(part->height * pitch));
    else
        found = libtiff.TIFFReadEncodedStrip(tiff, libtiff.TIFFComputeStrip(tiff, y, plane),
                                             part->data, bytes);
    if (found < bytes)
        return false;
    for (size_t row = 0; row < rows; row++) {
        const unsigned char *from = part->data + row * pitch;
        unsigned char *to = picture->pixels + ((y + row) * picture->width + x) * size;
        if (part->pixel_bytes == size)
            memcpy(to, from, columns * size);
        for (size_t i = 0; part->pixel_bytes < size && i < columns; i++)
            memcpy(to + i * size + plane * part->pixel_bytes, from + i * part->pixel_bytes,
                   part->pixel_bytes);
    }
    return true;
}

static bool read_samples(TIFF *tiff, const tiff_file *file, qi_picture *picture, qi_error *error)
{
    bool is_planar = short_tag(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    size_t planes = is_planar ? (size_t)picture->channels : 1;
    block part = {picture->width, picture->height, qi_picture_pixel_bytes(picture) / planes};
    if (libtiff.TIFFIsTiled(tiff)) {
        part.width = long_tag(tiff, TIFFTAG_TILEWIDTH, 0);
        part.height = long_tag(tiff, TIFFTAG_TILELENGTH, 0);
    } else {
        part.height =
            (size_t)qi_min(long_tag(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), (int64_t)part.height);
    }
    double bytes = (double)part.width * (double)part.height * (double)part.pixel_bytes;
    if (!part.height || part.width * part.pixel_bytes == 0 ||
        bytes > TRUSTED_BYTES + 2.0 * (double)(picture->height * qi_picture_row_bytes(picture)))
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "the TIFF is damaged: its tiles do not fit its size");
    part.data = calloc(part.height, part.width * part.pixel_bytes);
    if (!part.data)
        return qi_error_memory(error);
    bool read = true;
    for (part.plane = 0; read && part.plane < planes; part.plane++)
        for (part.y = 0; read && part.y < picture->height; part.y += part.height)
            for (part.x = 0; read && part.x < picture->width; part.x += part.width)
                read = read_block(tiff, &part, picture);
    free(part.data);
    return read || fail_damaged(file, error);
}

/* For palettes, samples of under 8 bits, inks and YCbCr. `picture` has room for four channels. */
static bool read_colours(TIFF *tiff, const tiff_file *file, qi_picture *picture, qi_error *error)
{
    uint16_t colours = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK), extras = 0,
             *kinds;
    /* Asking for the file's own orientation leaves the pixels as they are stored. */
    if (!libtiff.TIFFReadRGBAImageOriented(tiff, (uint32_t)picture->width,
                                           (uint32_t)picture->height, (uint32_t *)picture->pixels,
                                           picture->orientation, 1))
        return fail_damaged(file, error);
    libtiff.TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (extras)
        return qi_error_set(
            error, QN_ERROR_FORMAT,
            "a TIFF's alpha is read only beside grey or RGB samples of 8 bits or more");
    picture->channels =
        colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE ? 1 : 3;
    unsigned char *to = picture->pixels;
    for (size_t i = 0; i < picture->width * picture->height; i++) {
        uint32_t pixel;
        memcpy(&pixel, picture->pixels + i * sizeof pixel, sizeof pixel);
        for (int channel = 0; channel < picture->channels; channel++)
            *to++ = (unsigned char)(pixel >> 8 * channel);
    }
    return true;
}

static bool read_page(TIFF *tiff, tiff_file *file, const qi_picture_source *from,
                      qi_picture *picture, qi_error *error)
{
    picture->pages = libtiff.TIFFNumberOfDirectories(tiff);
    if (from->page && from->page >= picture->pages)
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "there is no page %lld; it has %lld, counted from 0",
                            (long long)from->page, (long long)picture->pages);
    if (from->page && !libtiff.TIFFSetDirectory(tiff, (tdir_t)from->page))
        return fail_damaged(file, error);
    qn_dtype stored = stored_type(tiff);
    int samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    picture->width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    picture->height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    picture->channels = stored ? samples : 4;
    picture->dtype = stored ? stored : QN_U8;
    picture->orientation = short_tag(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    if (long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return qi_error_set(error, QN_ERROR_FORMAT, "the TIFF holds a volume, which is not read");
    double bytes = (double)picture->width * (double)picture->height * samples *
                   short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1) / 8;
    if (!qi_picture_check_claim(from, picture, (bytes - TRUSTED_BYTES) / BEST_RATIO, error) ||
        !qi_picture_allocate(picture, from->limit, error))
        return false;
    *file->problem = '\0';
    file->is_decoding = true;
    bool read = stored ? read_samples(tiff, file, picture, error)
                       : read_colours(tiff, file, picture, error);
    return read && (!*file->problem || fail_damaged(file, error));
}

bool qi_tiff_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    tiff_file file = {from->stream, from->bytes};
    if (from->bytes < 0)
        return qi_error_set(error, QN_ERROR_FILE, "a TIFF cannot be read from a pipe");
    if (!qi_library_load(&library, error))
        return false;
    TIFF *tiff = open_tiff(&file, "rm", from->limit);
    if (!tiff)
        return fail_damaged(&file, error);
    bool read = read_page(tiff, &file, from, picture, error);
    libtiff.TIFFClose(tiff);
    return read;
}

/* The samples are not compressed, which every reader takes. */
static bool write_page(TIFF *tiff, const qi_picture *picture)
{
    const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    libtiff.TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)picture->width);
    libtiff.TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)picture->height);
    libtiff.TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, picture->channels);
    libtiff.TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)qi_types[picture->dtype].size);
    libtiff.TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                         picture->dtype == QN_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    libtiff.TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                         picture->channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    libtiff.TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    libtiff.TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, libtiff.TIFFDefaultStripSize(tiff, 0));
    if (picture->channels % 2 == 0)
        libtiff.TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
    for (size_t y = 0; y < picture->height; y++)
        if (libtiff.TIFFWriteScanline(tiff, picture->pixels + y * qi_picture_row_bytes(picture),
                                      (uint32_t)y, 0) < 0)
            return false;
    return libtiff.TIFFWriteDirectory(tiff);
}

bool qi_tiff_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    if (!qi_library_load(&library, error))
        return false;
    tiff_file file = {qi_seekable_begin(stream, error)};
    (void)quality;
    if (!file.stream)
        return false;
    bool is_big = picture->height * qi_picture_row_bytes(picture) > INT32_MAX;
    TIFF *tiff = open_tiff(&file, is_big ? "w8" : "w", UINT64_MAX);
    bool written = tiff && write_page(tiff, picture);
    if (tiff)
        libtiff.TIFFClose(tiff);
    if (!written)
        qi_error_write(error, QN_ERROR_FILE, "the TIFF could not be written: %s", file.problem);
    return qi_seekable_end(file.stream, stream, written, error);
}

#else

static bool refuse(qi_error *error)
{
    return qi_error_not_built(error, "TIFF", "libtiff-dev (4.5 or later)");
}

bool qi_tiff_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    (void)from, (void)picture;
    return refuse(error);
}

bool qi_tiff_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)stream, (void)picture, (void)quality;
    return refuse(error);
}

#endif
