/* Encodes a video with FFmpeg, into a file that takes its name only when it is whole. */
#include "video.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libswscale/swscale.h>
#include <sys/stat.h>
#include <unistd.h>

struct video_writer {
    const char *path;
    char *temporary; /* NULL for a device or a pipe, which is written as it is */
    AVFormatContext *container;
    AVCodecContext *encoder;
    AVFrame *frame;
    AVPacket *packet;
    struct SwsContext *converter;
};

/* The one that every player takes, where the codec has it. */
static enum AVPixelFormat pixel_format_for(const AVCodec *codec)
{
    for (const enum AVPixelFormat *each = codec->pix_fmts; each && *each != AV_PIX_FMT_NONE; each++)
        if (*each == AV_PIX_FMT_YUV420P)
            return *each;
    if (!codec->pix_fmts)
        return AV_PIX_FMT_YUV420P;
    return avcodec_find_best_pix_fmt_of_list(codec->pix_fmts, AV_PIX_FMT_YUV420P, 0, NULL);
}

static int open_encoder(video_writer *self, const picture *first, double rate)
{
    const AVCodec *codec = avcodec_find_encoder(self->container->oformat->video_codec);
    if (!codec)
        return AVERROR_ENCODER_NOT_FOUND;
    AVCodecContext *encoder = self->encoder = avcodec_alloc_context3(codec);
    AVStream *stream = avformat_new_stream(self->container, NULL);
    if (!encoder || !stream)
        return AVERROR(ENOMEM);
    /* Colour is stored for pairs of pixels, so the sides are made even. */
    encoder->width = (first->width + 1) / 2 * 2;
    encoder->height = (first->height + 1) / 2 * 2;
    encoder->pix_fmt = pixel_format_for(codec);
    encoder->colorspace = AVCOL_SPC_SMPTE170M;
    encoder->framerate = av_d2q(rate, 60000);
    encoder->time_base = stream->time_base = av_inv_q(encoder->framerate);
    /* Older codecs would take 200 kbit/s otherwise; x264 aims at a quality when it is given none.
     */
    if (encoder->bit_rate)
        encoder->bit_rate = (int64_t)(0.2 * encoder->width * encoder->height * rate);
    if (self->container->oformat->flags & AVFMT_GLOBALHEADER)
        encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    AVDictionary *options = NULL;
    if (codec->id == AV_CODEC_ID_H264)
        av_dict_set(&options, "preset", "veryfast", 0);
    int code = avcodec_open2(encoder, codec, &options);
    av_dict_free(&options);
    return code < 0 ? code : avcodec_parameters_from_context(stream->codecpar, encoder);
}

static int prepare_frame(video_writer *self, const picture *first)
{
    const AVCodecContext *encoder = self->encoder;
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    self->converter =
        sws_getContext(first->width, first->height, AV_PIX_FMT_RGB24, encoder->width,
                       encoder->height, encoder->pix_fmt, SWS_BILINEAR, NULL, NULL, NULL);
    if (!self->packet || !self->frame || !self->converter)
        return AVERROR(ENOMEM);
    self->frame->format = encoder->pix_fmt;
    self->frame->width = encoder->width;
    self->frame->height = encoder->height;
    self->frame->pts = -1;
    return av_frame_get_buffer(self->frame, 0);
}

static int open_file(video_writer *self)
{
    struct stat status;
    if (stat(self->path, &status) != 0 || S_ISREG(status.st_mode)) {
        int folder = (int)(av_basename(self->path) - self->path);
        self->temporary = av_asprintf("%.*s.quern-part-%ld", folder, self->path, (long)getpid());
        if (!self->temporary)
            return AVERROR(ENOMEM);
    }
    char *address = av_asprintf("file:%s", self->temporary ? self->temporary : self->path);
    int code =
        address ? avio_open(&self->container->pb, address, AVIO_FLAG_WRITE) : AVERROR(ENOMEM);
    av_free(address);
    return code < 0 ? code : avformat_write_header(self->container, NULL);
}

video_writer *video_create(const char *path, const picture *first, double rate, plugin_error *error)
{
    const AVOutputFormat *format = av_guess_format(NULL, path, NULL);
    if (!format || format->flags & AVFMT_NOFILE || format->video_codec == AV_CODEC_ID_NONE) {
        snprintf(error->message, sizeof error->message,
                 "%s is no name of a video; end it with .mp4, .mkv, .webm or .avi", path);
        return NULL;
    }
    video_writer *self = av_mallocz(sizeof *self);
    int code = AVERROR(ENOMEM);
    if (self) {
        self->path = path;
        code = avformat_alloc_output_context2(&self->container, NULL, format->name, NULL);
    }
    if (code >= 0)
        code = open_encoder(self, first, rate);
    if (code >= 0)
        code = prepare_frame(self, first);
    if (code >= 0)
        code = open_file(self);
    if (code >= 0)
        return self;
    video_finish(self, false, error);
    video_fail(error, "write", path, code);
    return NULL;
}

/* Encodes a frame, or with NULL all that the encoder still holds. */
static int encode(video_writer *self, const AVFrame *frame)
{
    int code = avcodec_send_frame(self->encoder, frame);
    while (code >= 0 && (code = avcodec_receive_packet(self->encoder, self->packet)) >= 0) {
        self->packet->duration = 1;
        av_packet_rescale_ts(self->packet, self->encoder->time_base,
                             self->container->streams[0]->time_base);
        code = av_interleaved_write_frame(self->container, self->packet);
    }
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

bool video_write(video_writer *self, const video_frame *frame, plugin_error *error)
{
    const picture *image = &frame->image;
    int code = av_frame_make_writable(self->frame);
    if (code >= 0)
        code = sws_scale(self->converter, (const uint8_t *[4]){image->pixels},
                         (const int[4]){3 * image->width}, 0, image->height, self->frame->data,
                         self->frame->linesize);
    int64_t stamp = llround(frame->seconds * av_q2d(self->encoder->framerate));
    self->frame->pts = FFMAX(stamp, self->frame->pts + 1);
    if (code >= 0)
        code = encode(self, self->frame);
    return code >= 0 || video_fail(error, "write", self->path, code);
}

static int complete_file(video_writer *self)
{
    int code = encode(self, NULL);
    if (code >= 0)
        code = av_write_trailer(self->container);
    if (code >= 0)
        code = avio_closep(&self->container->pb);
    if (code >= 0 && self->temporary && rename(self->temporary, self->path) != 0)
        code = AVERROR(errno);
    return code;
}

bool video_finish(video_writer *self, bool keep, plugin_error *error)
{
    if (!self)
        return true;
    int code = keep ? complete_file(self) : 0;
    if (code < 0)
        video_fail(error, "write", self->path, code);
    if (self->container)
        avio_closep(&self->container->pb);
    if (self->temporary && (!keep || code < 0))
        unlink(self->temporary);
    sws_freeContext(self->converter);
    av_packet_free(&self->packet);
    av_frame_free(&self->frame);
    avcodec_free_context(&self->encoder);
    avformat_free_context(self->container);
    av_free(self->temporary);
    av_free(self);
    return code >= 0;
}
