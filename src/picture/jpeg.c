/* JPEG through libjpeg. */
#include "picture/codec.h"

#ifdef QI_HAS_JPEG
#include <jpeglib.h>

#include <jerror.h>
#include <setjmp.h>
#include <string.h>

/* From this quality on, colour keeps its full resolution. */
enum { FULL_COLOUR_FROM = 90, MOST_SCANS = 500 };

typedef struct handler {
    struct jpeg_error_mgr manager;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    qi_error *error;
    bool after_table; /* the last segment read was one */
    long spare_bytes; /* after the data of a scan */
} handler;

static void on_error(j_common_ptr codec)
{
    handler *self = (handler *)codec->err;
    char message[JMSG_LENGTH_MAX];
    self->manager.format_message(codec, message);
    if (self->manager.msg_code == JERR_OUT_OF_MEMORY)
        qi_error_write(self->error, QN_ERROR_MEMORY, "out of host memory");
    else if (codec->is_decompressor)
        qi_error_write(self->error, QN_ERROR_FORMAT,
                       "the JPEG is damaged, or of a kind that is not read: %s", message);
    else
        qi_error_write(self->error, QN_ERROR_FILE, "the JPEG could not be written: %s", message);
    longjmp(self->escape, 1);
}

/* libjpeg only warns of damage, and makes up the pixels. The warnings let through here cost no
 * pixel: webcams, for example, pad their scans. Spare bytes after a table are refused, since they
 * may have been pushed out of it. */
static void on_message(j_common_ptr codec, int level)
{
    handler *self = (handler *)codec->err;
    int code = codec->err->msg_code;
    bool is_padding = code == JWRN_EXTRANEOUS_DATA && codec->is_decompressor && !self->after_table;
    if (is_padding && ((j_decompress_ptr)codec)->input_scan_number > 0)
        self->spare_bytes += codec->err->msg_parm.i[0];
    if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL && !is_padding)
        on_error(codec);
    self->after_table = code == JTRC_DQT || code == JTRC_DHT || code == JTRC_HUFFBITS;
}

/* Each scan is a pass over the whole picture, so a small file of many could take hours. */
static void on_progress(j_common_ptr codec)
{
    handler *self = (handler *)codec->err;
    if (((j_decompress_ptr)codec)->input_scan_number > MOST_SCANS) {
        qi_error_write(self->error, QN_ERROR_LIMIT, "the JPEG has more than %d scans", MOST_SCANS);
        longjmp(self->escape, 1);
    }
}

static struct jpeg_error_mgr *install(handler *self, qi_error *error)
{
    jpeg_std_error(&self->manager);
    self->manager.error_exit = on_error;
    self->manager.emit_message = on_message;
    self->progress.progress_monitor = on_progress;
    self->error = error;
    return &self->manager;
}

/* Files hold each ink inverted, as Adobe's programs write it. */
static void convert_inks(qi_picture *picture)
{
    const unsigned char *from = picture->pixels;
    unsigned char *to = picture->pixels;
    for (size_t i = 0; i < picture->width * picture->height; i++, from += 4)
        for (int channel = 0; channel < 3; channel++)
            *to++ = (unsigned char)((from[channel] * from[3] + 127) / 255);
    picture->channels = 3;
}

/* Huffman's codes spend a bit or more on each block. Arithmetic coding has no such floor, so it is
 * held to this one only where the picture is large. */
static double least_bytes(j_decompress_ptr codec)
{
    enum { FEW_BLOCKS = 1 << 18 };
    double blocks = 0;
    for (int i = 0; i < codec->num_components; i++)
        blocks +=
            (double)codec->comp_info[i].width_in_blocks * codec->comp_info[i].height_in_blocks;
    return codec->arith_code && blocks <= FEW_BLOCKS ? 0 : blocks / 8;
}

static int orientation_of(j_decompress_ptr codec)
{
    static const char MARK[] = "Exif\0";
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        if (marker->data_length >= sizeof MARK && memcmp(marker->data, MARK, sizeof MARK) == 0)
            return qi_exif_orientation(marker->data + sizeof MARK,
                                       marker->data_length - sizeof MARK);
    return 0;
}

static bool try_reading(j_decompress_ptr codec, const qi_picture_source *from, qi_picture *picture)
{
    handler *self = (handler *)codec->err;
    if (setjmp(self->escape))
        return false;
    jpeg_create_decompress(codec);
    codec->progress = &self->progress;
    jpeg_stdio_src(codec, from->stream);
    jpeg_save_markers(codec, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    jpeg_calc_output_dimensions(codec);
    *picture =
        (qi_picture){codec->output_width, codec->output_height, codec->output_components, QN_U8};
    picture->orientation = orientation_of(codec);
    if (!qi_picture_check_claim(from, picture, least_bytes(codec), self->error) ||
        !qi_picture_allocate(picture, from->limit, self->error))
        return false;
    jpeg_start_decompress(codec);
    while (codec->output_scanline < codec->output_height) {
        JSAMPROW row = picture->pixels + codec->output_scanline * qi_picture_row_bytes(picture);
        jpeg_read_scanlines(codec, &row, 1);
    }
    jpeg_finish_decompress(codec);
    picture->spare_bytes = self->spare_bytes;
    if (codec->out_color_space == JCS_CMYK)
        convert_inks(picture);
    return true;
}

bool qi_jpeg_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    handler state = {0};
    struct jpeg_decompress_struct codec = {.err = install(&state, error)};
    bool ok = try_reading(&codec, from, picture);
    jpeg_destroy_decompress(&codec);
    return ok;
}

static bool try_writing(j_compress_ptr codec, FILE *stream, const qi_picture *picture, int quality)
{
    if (setjmp(((handler *)codec->err)->escape))
        return false;
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, stream);
    codec->image_width = (JDIMENSION)picture->width;
    codec->image_height = (JDIMENSION)picture->height;
    codec->input_components = picture->channels;
    codec->in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    if (quality >= FULL_COLOUR_FROM)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(codec, TRUE);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = picture->pixels + codec->next_scanline * qi_picture_row_bytes(picture);
        jpeg_write_scanlines(codec, &row, 1);
    }
    jpeg_finish_compress(codec);
    return true;
}

bool qi_jpeg_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    handler state = {0};
    struct jpeg_compress_struct codec = {.err = install(&state, error)};
    bool ok = try_writing(&codec, stream, picture, quality);
    jpeg_destroy_compress(&codec);
    return ok;
}

#else

static bool refuse(qi_error *error)
{
    return qi_error_not_built(error, "JPEG", "libjpeg-dev");
}

bool qi_jpeg_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    (void)from, (void)picture;
    return refuse(error);
}

bool qi_jpeg_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error)
{
    (void)stream, (void)picture, (void)quality;
    return refuse(error);
}

#endif
