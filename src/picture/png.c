/* PNG through libpng. Samples come out as they are stored: gamma and profiles are not applied. */
#include "picture/codec.h"

#ifdef QI_HAS_PNG
#include <png.h>
#include <string.h>

/* Much faster than the default, for files that are a little larger. */
enum { COMPRESSION_LEVEL = 3 };

static void on_error(png_structp png, png_const_charp message)
{
    qi_error *error = png_get_error_ptr(png);
    if (strstr(message, "memory"))
        qi_error_write(error, QN_ERROR_MEMORY, "out of host memory");
    else if (error->status == QN_ERROR_FILE)
        qi_error_write(error, QN_ERROR_FILE, "the PNG could not be written: %s", message);
    else
        qi_error_write(error, QN_ERROR_FORMAT, "the PNG is damaged: %s",
                       strcmp(message, "Read Error") == 0 ? "it is cut short" : message);
    png_longjmp(png, 1);
}

/* libpng would drop damaged transparency, and the array would lose a channel. */
static void on_warning(png_structp png, png_const_charp message)
{
    if (strcmp(message, "tRNS: CRC error") == 0)
        on_error(png, message);
}

static void use_host_byte_order(png_structp png)
{
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
}

/* Turns the indices at the start of each row into colours. libpng would, but it takes an index past
 * the palette for black. */
static void apply_palette(png_structp png, png_infop info, const qi_picture *picture)
{
    png_colorp colours = NULL;
    png_bytep alphas = NULL;
    int colour_count = 0, alpha_count = 0;
    png_get_PLTE(png, info, &colours, &colour_count);
    png_get_tRNS(png, info, &alphas, &alpha_count, NULL);
    for (size_t y = 0; y < picture->height; y++) {
        unsigned char *row = picture->pixels + y * qi_picture_row_bytes(picture);
        for (size_t x = picture->width; x-- > 0;) {
            int index = row[x];
            if (index >= colour_count)
                png_error(png, "a pixel is not in its palette");
            const unsigned char pixel[] = {colours[index].red, colours[index].green,
                                           colours[index].blue,
                                           index < alpha_count ? alphas[index] : UINT8_MAX};
            memcpy(row + x * (size_t)picture->channels, pixel, (size_t)picture->channels);
        }
    }
}

static int orientation_of(png_structp png, png_infop info)
{
    png_unknown_chunkp exif = NULL;
    return png_get_unknown_chunks(png, info, &exif) ? qi_exif_orientation(exif->data, exif->size)
                                                    : 0;
}

static bool read_pixels(png_structp png, png_infop info, const qi_picture_source *from,
                        qi_picture *picture, qi_error *error)
{
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Passes over texts and profiles, which could unpack to gigabytes. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    /* libpng limits the size of an unknown chunk, but would allocate what this one claims. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    picture->orientation = orientation_of(png, info);
    bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
    picture->width = png_get_image_width(png, info);
    picture->height = png_get_image_height(png, info);
    picture->channels = has_palette ? 3 : png_get_channels(png, info);
    picture->channels += png_get_valid(png, info, PNG_INFO_tRNS) && picture->channels % 2;
    picture->dtype = png_get_bit_depth(png, info) == 16 ? QN_U16 : QN_U8;
    double stored_bits = (double)picture->width * (double)picture->height *
                         png_get_channels(png, info) * png_get_bit_depth(png, info);
    if (!qi_picture_check_claim(from, picture, stored_bits / 8 / QI_DEFLATE_BEST_RATIO, error) ||
        !qi_picture_allocate(picture, from->limit, error))
        return false;
    if (has_palette)
        png_set_packing(png);
    else
        png_set_expand(png);
    use_host_byte_order(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) !=
        (has_palette ? picture->width : qi_picture_row_bytes(picture)))
        png_error(png, "its rows have an unexpected length");
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < picture->height; y++)
            png_read_row(png, picture->pixels + y * qi_picture_row_bytes(picture), NULL);
    png_read_end(png, NULL);
    if (has_palette)
        apply_palette(png, info, picture);
    return true;
}

static bool try_reading(png_structp png, png_infop info, const qi_picture_source *from,
                        qi_picture *picture, qi_error *error)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    return read_pixels(png, info, from, picture, error);
}

bool qi_png_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    error->status = QN_ERROR_FORMAT;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, from->stream);
    bool ok = info ? try_reading(png, info, from, picture, error)
                   : qi_error_set(error, QN_ERROR_MEMORY, "out of host memory");
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

static bool try_writing(png_structp png, png_infop info, const qi_picture *picture)
{
    static const int COLOURS[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                  PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height,
                 picture->dtype == QN_U16 ? 16 : 8, COLOURS[picture->channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    use_host_byte_order(png);
    for (size_t y = 0; y < picture->height; y++)
        png_write_row(png, picture->pixels + y * qi_picture_row_bytes(picture));
    png_write_end(png, NULL);
    return true;
}

bool qi_png_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)quality;
    error->status = QN_ERROR_FILE;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    bool ok = info ? try_writing(png, info, picture)
                   : qi_error_set(error, QN_ERROR_MEMORY, "out of host memory");
    png_destroy_write_struct(&png, &info);
    return ok;
}

#else

static bool refuse(qi_error *error)
{
    return qi_error_not_built(error, "PNG", "libpng-dev");
}

bool qi_png_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    (void)from, (void)picture;
    return refuse(error);
}

bool qi_png_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)stream, (void)picture, (void)quality;
    return refuse(error);
}

#endif
