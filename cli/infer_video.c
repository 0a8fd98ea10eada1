/* Runs a model on each frame of a video or a camera. */
#include "infer.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PROGRESS_MS = 200 };

typedef struct playback {
    const video_plugin *plugin;
    video_facts facts;
    video_writer *writer;
    int64_t done, dropped;
    double start_ms, shown_ms;
} playback;

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    is_interrupted = number;
}

/* A camera has no end but this, so its video is completed. A second signal ends the program. */
static void catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static double frames_a_second(const playback *play)
{
    return 1e3 * (double)play->done / (now_ms() - play->start_ms);
}

/* Where the lines of JSON go to the terminal too, they are progress enough. */
static void report_progress(playback *play)
{
    if (isatty(STDOUT_FILENO) || now_ms() - play->shown_ms < PROGRESS_MS)
        return;
    char total[32] = "", line[128];
    if (play->facts.count > 0)
        snprintf(total, sizeof total, " of %lld", (long long)play->facts.count);
    snprintf(line, sizeof line, "%lld%s, %.1f a second", (long long)play->done + play->dropped,
             total, frames_a_second(play));
    show_progress("frames", line);
    play->shown_ms = now_ms();
}

static qn_array upload(qn_context *ctx, const picture *image)
{
    size_t bytes = 3 * (size_t)image->width * (size_t)image->height;
    return qn_from_host(ctx, QN_U8, QN_SHAPE(image->height, image->width, 3), image->pixels, bytes);
}

static void print_line(const inference *self, const video_frame *frame)
{
    json_t *line = json_pack("{sI, so}", "frame", (json_int_t)frame->number, "seconds",
                             json_from_double(frame->seconds));
    add_findings(self, line);
    if (qn_error(self->ctx) != QN_OK) {
        json_decref(line);
        return;
    }
    print_json(stdout, line, JSON_ONE_LINE | JSON_REAL_PRECISION(9));
    if (fflush(stdout) != 0)
        infer_raise(self->ctx, QN_ERROR_FILE, "cannot write the results: %s", strerror(errno));
}

static void take_frame(inference *self, playback *play, video_frame *frame)
{
    qn_context *ctx = self->ctx;
    const char *output = self->request->output;
    plugin_error error;
    if (!play->done) {
        prepare_for_pictures(self);
        if (output)
            play->writer = play->plugin->create(output, &frame->image, play->facts.rate, &error);
        if (output && !play->writer)
            qn_error_raise(ctx, QN_ERROR_FILE, error.message);
    }
    qn_scope scope = qn_scope_begin(ctx);
    run_on_picture(self, upload(ctx, &frame->image));
    gather_findings(self);
    if (play->writer)
        draw_findings(self, &frame->image);
    print_line(self, frame);
    if (play->writer && qn_error(ctx) == QN_OK && !play->plugin->write(play->writer, frame, &error))
        qn_error_raise(ctx, QN_ERROR_FILE, error.message);
    qn_scope_end(scope);
    play->dropped = frame->number - play->done++;
}

static void take_frames(inference *self, playback *play, video_reader *reader)
{
    long most = self->request->frames;
    plugin_error error = {""};
    video_frame frame;
    while (qn_error(self->ctx) == QN_OK && !is_interrupted && (most < 0 || play->done < most) &&
           play->plugin->read(reader, &frame, &error)) {
        take_frame(self, play, &frame);
        report_progress(play);
    }
    show_progress(NULL, NULL);
    if (*error.message)
        qn_error_raise(self->ctx, QN_ERROR_FORMAT, error.message);
    if (is_interrupted && !play->facts.is_live)
        infer_raise(self->ctx, QN_ERROR_FILE, "interrupted after %lld frames",
                    (long long)play->done);
    if (!play->done)
        infer_raise(self->ctx, QN_ERROR_FORMAT, "%s gave no frames", self->request->input);
}

void infer_video(inference *self)
{
    const infer_request *request = self->request;
    qn_context *ctx = self->ctx;
    playback play = {load_plugin(ctx, "video", "libavdevice-dev, libavformat-dev, libswscale-dev")};
    if (!play.plugin)
        return;
    plugin_error error;
    video_reader *reader = play.plugin->open(request->input, request->video_format, request->live,
                                             &play.facts, &error);
    if (!reader) {
        qn_error_raise(ctx, QN_ERROR_FILE, error.message);
        return;
    }
    if (request->frames > 0 && request->frames < play.facts.count && !play.facts.is_live)
        play.facts.count = request->frames;
    catch_interrupts();
    play.start_ms = now_ms();
    take_frames(self, &play, reader);
    play.plugin->close(reader);
    if (!play.plugin->finish(play.writer, qn_error(ctx) == QN_OK, &error))
        qn_error_raise(ctx, QN_ERROR_FILE, error.message);
    if (qn_error(ctx) == QN_OK && play.dropped)
        tell("dropped %lld late frames, and took %lld", (long long)play.dropped,
             (long long)play.done);
}
