/* BMP and PNM through TurboJPEG. It takes only the names of files, sets no limit on their claims
 * and knows only 8-bit samples, so the headers are looked at here first. */
#include "picture/codec.h"

#ifdef QI_HAS_TURBOJPEG
#include "base/library.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <turbojpeg.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(tjFree) \
    X(tjGetErrorStr2) \
    X(tjLoadImage) \
    X(tjSaveImage)
#define SYMBOL(function) {#function, &turbojpeg.function},
static struct { FUNCTIONS(QI_FUNCTION_POINTER) } turbojpeg;
static const qi_symbol SYMBOLS[] = {FUNCTIONS(SYMBOL)};
/* clang-format on */
static qi_library library = {QI_TURBOJPEG_SONAME, "BMP and PNM", "libturbojpeg0", SYMBOLS,
                             QI_COUNT(SYMBOLS)};

/* Where a BMP keeps its fields, and the length of the header that TurboJPEG knows. */
enum { AT_PIXELS = 10, AT_HEADER = 14, AT_WIDTH = 18, AT_HEIGHT = 22, AT_BITS = 28 };
enum { AT_COMPRESSION = 30, PLAIN_HEADER = 40, PLAIN_END = AT_HEADER + PLAIN_HEADER };
enum { OS2_HEADER = 12, LONGEST_HEADER = 124, BIT_FIELDS = 3, MASK_BYTES = 12 };

static bool fail_damaged(const char *format, const char *problem, qi_error *error)
{
    return qi_error_set(error, QN_ERROR_FORMAT,
                        "the %s is damaged, or of a kind that is not read: %s", format, problem);
}

/* Gives TurboJPEG `header` and then the rest of the stream, as a file in memory. */
static unsigned char *decode(FILE *stream, const void *header, size_t header_bytes, int flags,
                             const char *format, int shape[3], qi_error *error)
{
    unsigned char *pixels = NULL;
    char path[40];
    int descriptor = memfd_create("picture", MFD_CLOEXEC);
    FILE *copy = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!copy) {
        qi_stream_fail(error);
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    (void)fwrite(header, 1, header_bytes, copy);
    bool copied = qi_stream_copy(stream, copy, error);
    if (copied && (fflush(copy) != 0 || ferror(copy)))
        copied = qi_stream_fail(error);
    if (copied) {
        qi_print(path, sizeof path, "/proc/self/fd/%d", descriptor);
        shape[2] = TJPF_UNKNOWN;
        pixels = turbojpeg.tjLoadImage(path, &shape[0], 1, &shape[1], &shape[2], flags);
        if (!pixels)
            fail_damaged(format, turbojpeg.tjGetErrorStr2(NULL), error);
    }
    (void)fclose(copy);
    return pixels;
}

/* `picture` has its width and height, and the most channels that it may turn out to have. */
static bool read_pixels(const qi_picture_source *from, const void *header, size_t header_bytes,
                        int flags, const char *format, qi_picture *picture, qi_error *error)
{
    int shape[3];
    if (!qi_library_load(&library, error))
        return false;
    if (!qi_picture_allocate(picture, from->limit, error))
        return false;
    unsigned char *decoded =
        decode(from->stream, header, header_bytes, flags, format, shape, error);
    if (!decoded)
        return false;
    int layout = shape[2];
    const int offsets[] = {layout == TJPF_GRAY ? 0 : tjRedOffset[layout], tjGreenOffset[layout],
                           tjBlueOffset[layout], 3};
    if (layout == TJPF_GRAY)
        picture->channels = 1;
    bool agrees = (size_t)shape[0] == picture->width && (size_t)shape[1] == picture->height &&
                  tjPixelSize[layout] >= picture->channels;
    const unsigned char *pixel = decoded;
    unsigned char *to = picture->pixels;
    for (size_t i = 0; agrees && i < picture->width * picture->height; i++) {
        for (int channel = 0; channel < picture->channels; channel++)
            *to++ = pixel[offsets[channel]];
        pixel += tjPixelSize[layout];
    }
    turbojpeg.tjFree(decoded);
    return agrees || fail_damaged(format, "its header is unclear", error);
}

/* TurboJPEG picks the format by the extension, so it writes to a temporary file that has one. */
static bool write_pixels(FILE *stream, const qi_picture *picture, const char *extension,
                         qi_error *error)
{
    char path[PATH_MAX];
    const char *folder = getenv("TMPDIR");
    if (!qi_library_load(&library, error))
        return false;
    if (picture->height * (qi_picture_row_bytes(picture) + 3) > INT32_MAX)
        return qi_error_set(error, QN_ERROR_LIMIT, "the pixels take over 2 GB; save a TIFF");
    qi_print(path, sizeof path, "%s/quern-XXXXXX%s", folder && *folder ? folder : P_tmpdir,
             extension);
    int descriptor = mkstemps(path, (int)strlen(extension));
    if (descriptor < 0)
        return qi_error_set(error, QN_ERROR_FILE, "cannot create %s: %s", path, strerror(errno));
    close(descriptor);
    FILE *written = NULL;
    errno = EIO;
    if (turbojpeg.tjSaveImage(path, picture->pixels, (int)picture->width, 0, (int)picture->height,
                              picture->channels == 1 ? TJPF_GRAY : TJPF_RGB, 0) == 0)
        written = fopen(path, "rbe");
    bool copied = written ? qi_stream_copy(written, stream, error) : qi_stream_fail(error);
    unlink(path);
    if (written)
        (void)fclose(written);
    return copied;
}

static uint32_t field_at(const unsigned char *at, int bytes)
{
    uint32_t value = 0;
    while (bytes--)
        value = value << 8 | at[bytes];
    return value;
}

static void set_field(unsigned char *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (unsigned char)(value >> 8 * i);
}

/* GIMP and ImageMagick write longer headers, whose colour space changes no sample, and masks that
 * restate the usual order of 32-bit pixels. This takes those from the stream, and leaves the plain
 * header that means the same. */
static bool shorten_header(FILE *stream, unsigned char *header, qi_picture *picture,
                           qi_error *error)
{
    static const unsigned char MASKS[] = {0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 0, 0, 0, 0, 255};
    unsigned char more[LONGEST_HEADER - PLAIN_HEADER] = {0};
    uint32_t length = field_at(header + AT_HEADER, 4), bits = field_at(header + AT_BITS, 2);
    uint32_t compression = field_at(header + AT_COMPRESSION, 4);
    if (length < PLAIN_HEADER || length > LONGEST_HEADER)
        return fail_damaged("BMP", "its header has an unknown length", error);
    uint32_t more_bytes = length - PLAIN_HEADER;
    if (compression == BIT_FIELDS && !more_bytes)
        more_bytes = MASK_BYTES;
    if (fread(more, 1, more_bytes, stream) != more_bytes)
        return fail_damaged("BMP", "it is cut short", error);
    if (compression == BIT_FIELDS && bits == 32 && memcmp(more, MASKS, MASK_BYTES) == 0) {
        picture->channels = memcmp(more, MASKS, sizeof MASKS) == 0 ? 4 : 3;
        compression = 0;
    }
    if (compression || (bits != 8 && bits != 24 && bits != 32))
        return fail_damaged(
            "BMP", "only uncompressed pixels of 8, 24 or 32 bits are; convert it to PNG", error);
    set_field(header + AT_COMPRESSION, 0);
    set_field(header + AT_HEADER, PLAIN_HEADER);
    set_field(header + AT_PIXELS, field_at(header + AT_PIXELS, 4) - more_bytes);
    return true;
}

bool qi_bmp_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    unsigned char header[PLAIN_END] = {0};
    size_t bytes = fread(header, 1, sizeof header, from->stream);
    int flags = 0;
    *picture =
        (qi_picture){field_at(header + AT_WIDTH, 2), field_at(header + AT_WIDTH + 2, 2), 3, QN_U8};
    if (header[1] != 'M')
        return fail_damaged("BMP", "it does not start with BM", error);
    if (field_at(header + AT_HEADER, 4) != OS2_HEADER) {
        if (bytes < sizeof header)
            return fail_damaged("BMP", "it is cut short", error);
        if (!shorten_header(from->stream, header, picture, error))
            return false;
        /* A negative height says that the top row comes first. */
        uint32_t height = field_at(header + AT_HEIGHT, 4);
        if (height > INT32_MAX) {
            height = 0 - height;
            flags = TJFLAG_BOTTOMUP;
        }
        set_field(header + AT_HEIGHT, height);
        picture->width = field_at(header + AT_WIDTH, 4);
        picture->height = height;
    }
    return qi_picture_check_claim(from, picture, (double)picture->width * (double)picture->height,
                                  error) &&
           read_pixels(from, header, bytes, flags, "BMP", picture, error);
}

bool qi_bmp_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)quality;
    return write_pixels(stream, picture, ".bmp", error);
}

/* Takes a number of a PNM's header, with the comments before it and the one blank after it. Gives
 * 0 if there is none. */
static uint32_t take_number(FILE *stream)
{
    uint64_t value = 0;
    for (bool has_digits = false; value <= INT32_MAX;) {
        int c = getc(stream);
        if (c == '#')
            while (c != '\n' && c != '\r' && c != EOF)
                c = getc(stream);
        if (qi_is_digit((char)c)) {
            value = value * 10 + (uint64_t)(c - '0');
            has_digits = true;
        } else if (c <= 0 || !strchr(" \t\r\n", c)) {
            return 0;
        } else if (has_digits) {
            return (uint32_t)value;
        }
    }
    return 0;
}

/* TurboJPEG would round these samples to 8 bits. They are big-endian, and `white` becomes 65535. */
static bool read_wide_samples(const qi_picture_source *from, uint32_t white, qi_picture *picture,
                              qi_error *error)
{
    if (!qi_picture_allocate(picture, from->limit, error))
        return false;
    size_t count = picture->height * picture->width * (size_t)picture->channels;
    if (fread(picture->pixels, 2, count, from->stream) != count)
        return fail_damaged("PNM", "it is cut short", error);
    for (size_t i = 0; i < count; i++) {
        uint32_t sample = (uint32_t)picture->pixels[2 * i] << 8 | picture->pixels[2 * i + 1];
        if (sample > white)
            return fail_damaged("PNM", "a sample is past the header's maximum", error);
        ((uint16_t *)picture->pixels)[i] = (uint16_t)((sample * UINT16_MAX + white / 2) / white);
    }
    return true;
}

bool qi_pnm_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    char header[64] = "";
    if (fread(header, 1, 2, from->stream) != 2 || !header[1] || !strchr("2356", header[1]))
        return fail_damaged("PNM", "only PGM and PPM are; convert it to PNG", error);
    char kind = header[1];
    picture->width = take_number(from->stream);
    picture->height = take_number(from->stream);
    uint32_t white = take_number(from->stream);
    picture->channels = kind == '2' || kind == '5' ? 1 : 3;
    picture->dtype = white > UINT8_MAX ? QN_U16 : QN_U8;
    if (!picture->width || !picture->height || !white || white > UINT16_MAX)
        return fail_damaged("PNM", "its header lacks a width, a height or a maximum up to 65535",
                            error);
    double bytes =
        (double)picture->width * (double)picture->height * (double)qi_picture_pixel_bytes(picture);
    if (picture->dtype == QN_U16 && kind < '5')
        return fail_damaged("PNM", "it has 16-bit samples as text; convert it to PNG", error);
    if (!qi_picture_check_claim(from, picture, bytes, error))
        return false;
    if (picture->dtype == QN_U16)
        return read_wide_samples(from, white, picture, error);
    int length = qi_print(header, sizeof header, "P%c %zu %zu %u\n", kind, picture->width,
                          picture->height, white);
    return read_pixels(from, header, (size_t)length, 0, "PNM", picture, error);
}

bool qi_pnm_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)quality;
    if (picture->dtype == QN_U8)
        return write_pixels(stream, picture, ".ppm", error);
    const uint16_t *samples = (const uint16_t *)picture->pixels;
    (void)fprintf(stream, "P%c\n%zu %zu\n65535\n", picture->channels == 1 ? '5' : '6',
                  picture->width, picture->height);
    for (size_t i = 0; i < picture->height * picture->width * (size_t)picture->channels; i++) {
        (void)putc_unlocked(samples[i] >> 8, stream);
        (void)putc_unlocked(samples[i] & 0xff, stream);
    }
    return true;
}

#else

bool qi_bmp_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    (void)from, (void)picture;
    return qi_error_not_built(error, "BMP or PNM", "libturbojpeg0-dev");
}

bool qi_bmp_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)stream, (void)picture, (void)quality;
    return qi_bmp_read(NULL, NULL, error);
}

bool qi_pnm_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    return qi_bmp_read(from, picture, error);
}

bool qi_pnm_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    return qi_bmp_write(stream, picture, quality, error);
}

#endif
