/* Decodes the frames of a video or a camera, with FFmpeg. A live source has a thread of its own
 * that keeps only the newest frame, so that a slow model never falls behind. */
#include "video.h"

#include <libavcodec/avcodec.h>
#include <libavdevice/avdevice.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/imgutils.h>
#include <libavutil/time.h>
#include <libswscale/swscale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* The converter may write a little past the end of the last row. */
enum { SLACK_BYTES = 64 };

typedef struct numbered_frame {
    AVFrame *frame;
    int64_t number;
    double seconds;
} numbered_frame;

struct video_reader {
    const char *source;
    AVFormatContext *container;
    AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    video_facts facts;
    bool is_paced; /* a file that plays as a camera would */
    int64_t decoded, first_stamp;

    struct SwsContext *converter;
    int quarter_turns; /* clockwise, to stand it upright */
    picture stored, upright;

    numbered_frame current, arriving;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_closing;
    pthread_mutex_t lock; /* guards the next three */
    numbered_frame newest;
    bool has_newest;
    int end_code;
    pthread_cond_t changed;
};

/* Gives the decoder a packet, or tells it that there are no more. */
static int feed_decoder(video_reader *self)
{
    int code = av_read_frame(self->container, self->packet);
    if (code == AVERROR(EAGAIN))
        return av_usleep(1000);
    if (code == AVERROR_EOF)
        return avcodec_send_packet(self->decoder, NULL);
    if (code >= 0 && self->packet->stream_index == self->stream->index)
        code = avcodec_send_packet(self->decoder, self->packet);
    av_packet_unref(self->packet);
    return code;
}

static int decode(video_reader *self, numbered_frame *next)
{
    for (int code; (code = avcodec_receive_frame(self->decoder, next->frame)) < 0;) {
        if (code == AVERROR(EAGAIN))
            code = feed_decoder(self);
        /* A camera goes on after a damaged frame. */
        bool is_glitch = code == AVERROR_INVALIDDATA && self->facts.is_live && !self->is_paced;
        if (code < 0 && !is_glitch)
            return code;
        if (self->is_closing)
            return AVERROR_EXIT;
    }
    int64_t stamp = next->frame->best_effort_timestamp;
    if (self->first_stamp == AV_NOPTS_VALUE)
        self->first_stamp = stamp;
    next->number = self->decoded++;
    if (stamp == AV_NOPTS_VALUE)
        next->seconds = (double)next->number / self->facts.rate;
    else
        next->seconds =
            ((double)stamp - (double)self->first_stamp) * av_q2d(self->stream->time_base);
    return 0;
}

static void exchange(numbered_frame *a, numbered_frame *b)
{
    numbered_frame held = *a;
    *a = *b;
    *b = held;
}

static void *follow_source(void *reader)
{
    video_reader *self = reader;
    int64_t start = av_gettime_relative();
    for (int code = 0; code == 0 && !self->is_closing;) {
        code = decode(self, &self->arriving);
        while (code == 0 && self->is_paced && !self->is_closing &&
               (double)(av_gettime_relative() - start) < 1e6 * self->arriving.seconds)
            av_usleep(1000);
        pthread_mutex_lock(&self->lock);
        if (code == 0) {
            exchange(&self->arriving, &self->newest);
            self->has_newest = true;
        }
        self->end_code = code;
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static int take_newest(video_reader *self)
{
    if (!self->has_thread) {
        int code = pthread_create(&self->thread, NULL, follow_source, self);
        if (code)
            return AVERROR(code);
        self->has_thread = true;
    }
    pthread_mutex_lock(&self->lock);
    while (!self->has_newest && !self->end_code)
        pthread_cond_wait(&self->changed, &self->lock);
    int code = self->has_newest ? 0 : self->end_code;
    exchange(&self->newest, &self->current);
    self->has_newest = false;
    pthread_mutex_unlock(&self->lock);
    return code;
}

static int quarter_turns_of(const AVStream *stream)
{
#if LIBAVCODEC_VERSION_MAJOR >= 61
    const AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *side = av_packet_side_data_get(
        codec->coded_side_data, codec->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *matrix = side ? side->data : NULL;
#else
    const void *matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
    double degrees = matrix ? -av_display_rotation_get(matrix) : 0;
    return isfinite(degrees) ? (int)(lround(degrees / 90) & 3) : 0;
}

static int is_closing(void *reader)
{
    return ((video_reader *)reader)->is_closing;
}

static int open_container(video_reader *self, const char *format_name, bool live)
{
    struct stat status;
    bool exists = stat(self->source, &status) == 0;
    bool is_address = !exists && strstr(self->source, "://");
    if (!format_name && exists && S_ISCHR(status.st_mode))
        format_name = "v4l2";
    const AVInputFormat *format = format_name ? av_find_input_format(format_name) : NULL;
    if (format_name && !format)
        return AVERROR_DEMUXER_NOT_FOUND;
    bool is_device = format && format->flags & AVFMT_NOFILE;
    bool is_stream = is_address && !av_stristart(self->source, "file:", NULL);
    self->facts.is_live = live || is_device || is_stream;
    self->is_paced = live && exists && S_ISREG(status.st_mode);

    /* A file's name is never taken for a protocol, and a playlist in it reaches only other files.
     */
    bool is_file = !is_device && !is_address;
    char *address = av_asprintf("%s%s", is_file ? "file:" : "", self->source);
    self->container = address ? avformat_alloc_context() : NULL;
    AVDictionary *options = NULL;
    int code = self->container ? 0 : AVERROR(ENOMEM);
    if (code == 0 && is_file)
        code = av_dict_set(&options, "protocol_whitelist", "file", 0);
    if (code >= 0) {
        self->container->interrupt_callback = (AVIOInterruptCB){is_closing, self};
        code = avformat_open_input(&self->container, address, (AVInputFormat *)format, &options);
    }
    av_dict_free(&options);
    av_free(address);
    return code < 0 ? code : avformat_find_stream_info(self->container, NULL);
}

static int open_decoder(video_reader *self)
{
    int index = av_find_best_stream(self->container, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (index < 0)
        return index;
    self->stream = self->container->streams[index];
    const AVCodec *codec = avcodec_find_decoder(self->stream->codecpar->codec_id);
    if (!codec)
        return AVERROR_DECODER_NOT_FOUND;
    AVRational rate = av_guess_frame_rate(self->container, self->stream, NULL);
    self->facts.rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : 25;
    self->facts.count = self->stream->nb_frames;
    self->quarter_turns = quarter_turns_of(self->stream);
    self->decoder = avcodec_alloc_context3(codec);
    self->packet = av_packet_alloc();
    self->current.frame = av_frame_alloc();
    self->arriving.frame = av_frame_alloc();
    self->newest.frame = av_frame_alloc();
    if (!self->decoder || !self->packet || !self->current.frame || !self->arriving.frame ||
        !self->newest.frame)
        return AVERROR(ENOMEM);
    int code = avcodec_parameters_to_context(self->decoder, self->stream->codecpar);
    /* Each thread of a decoder holds a frame back, which a camera cannot afford. */
    self->decoder->thread_count = self->facts.is_live ? 1 : 0;
    return code < 0 ? code : avcodec_open2(self->decoder, codec, NULL);
}

video_reader *video_open(const char *source, const char *format, bool live, video_facts *facts,
                         plugin_error *error)
{
    av_log_set_level(AV_LOG_ERROR);
    avdevice_register_all();
    video_reader *self = av_mallocz(sizeof *self);
    int code = AVERROR(ENOMEM);
    if (self) {
        self->source = source;
        self->first_stamp = AV_NOPTS_VALUE;
        pthread_mutex_init(&self->lock, NULL);
        pthread_cond_init(&self->changed, NULL);
        code = open_container(self, format, live);
    }
    if (code >= 0)
        code = open_decoder(self);
    if (code < 0) {
        video_fail(error, "read a video from", source, code);
        video_close(self);
        return NULL;
    }
    *facts = self->facts;
    return self;
}

static int allocate_pictures(video_reader *self, int width, int height)
{
    int bytes = av_image_get_buffer_size(AV_PIX_FMT_RGB24, width, height, 1);
    if (bytes < 0)
        return bytes;
    bool is_sideways = self->quarter_turns & 1;
    self->stored = (picture){width, height, av_malloc((size_t)bytes + SLACK_BYTES)};
    self->upright = (picture){is_sideways ? height : width, is_sideways ? width : height,
                              av_malloc(self->quarter_turns ? (size_t)bytes : 1)};
    return self->stored.pixels && self->upright.pixels ? 0 : AVERROR(ENOMEM);
}

static int convert(video_reader *self, const AVFrame *frame)
{
    int code = self->stored.pixels ? 0 : allocate_pictures(self, frame->width, frame->height);
    if (code < 0)
        return code;
    picture *to = &self->stored;
    self->converter =
        sws_getCachedContext(self->converter, frame->width, frame->height, frame->format, to->width,
                             to->height, AV_PIX_FMT_RGB24, SWS_BILINEAR, NULL, NULL, NULL);
    if (!self->converter)
        return AVERROR(EINVAL);
    const int *matrix = sws_getCoefficients(frame->colorspace);
    sws_setColorspaceDetails(self->converter, matrix, frame->color_range == AVCOL_RANGE_JPEG,
                             matrix, 1, 0, 1 << 16, 1 << 16);
    return sws_scale(self->converter, (const uint8_t *const *)frame->data, frame->linesize, 0,
                     frame->height, (uint8_t *[4]){to->pixels}, (const int[4]){3 * to->width});
}

static void turn(const picture *from, picture *to, int quarter_turns)
{
    uint8_t *next = to->pixels;
    for (int y = 0; y < to->height; y++) {
        for (int x = 0; x < to->width; x++, next += 3) {
            int back_y = to->height - 1 - y, back_x = to->width - 1 - x;
            const int rows[] = {y, back_x, back_y, x}, columns[] = {x, y, back_x, back_y};
            int at = rows[quarter_turns] * from->width + columns[quarter_turns];
            memcpy(next, from->pixels + 3 * (size_t)at, 3);
        }
    }
}

bool video_read(video_reader *self, video_frame *frame, plugin_error *error)
{
    *error->message = 0;
    int code = self->facts.is_live ? take_newest(self) : decode(self, &self->current);
    if (code == AVERROR_EOF)
        return false;
    if (code >= 0)
        code = convert(self, self->current.frame);
    if (code < 0)
        return video_fail(error, "decode", self->source, code);
    if (self->quarter_turns)
        turn(&self->stored, &self->upright, self->quarter_turns);
    *frame = (video_frame){self->quarter_turns ? self->upright : self->stored, self->current.number,
                           self->current.seconds};
    return true;
}

void video_close(video_reader *self)
{
    if (!self)
        return;
    self->is_closing = true;
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    av_frame_free(&self->current.frame);
    av_frame_free(&self->arriving.frame);
    av_frame_free(&self->newest.frame);
    av_packet_free(&self->packet);
    avcodec_free_context(&self->decoder);
    avformat_close_input(&self->container);
    sws_freeContext(self->converter);
    av_free(self->stored.pixels);
    av_free(self->upright.pixels);
    av_free(self);
}
