/* The parts of `quern infer` that stand on large libraries. Each is a shared object that is loaded
 * when it is needed, so that no other subcommand pays for starting FFmpeg or cairo. It exports one
 * table of functions, named quern_plugin. */
#ifndef QUERN_CLI_PLUGINS_H
#define QUERN_CLI_PLUGINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Red, green and blue bytes in row order, without gaps. */
typedef struct picture {
    int width, height;
    uint8_t *pixels;
} picture;

typedef struct plugin_error {
    char message[1024];
} plugin_error;

/* A labelled box, or without a box, a line of the legend in the top left corner. */
typedef struct mark {
    char text[160]; /* UTF-8 */
    const uint8_t *colour;
    const float *box; /* top, left, bottom and right, as fractions of the picture */
} mark;

typedef struct drawing_plugin {
    bool (*draw)(picture *canvas, const mark *marks, size_t count, plugin_error *error);
} drawing_plugin;

typedef struct video_frame {
    picture image;  /* the reader's own, until the next frame is read; it may be drawn on */
    int64_t number; /* among all frames of the source, those that were dropped too */
    double seconds;
} video_frame;

typedef struct video_facts {
    double rate;   /* frames a second */
    int64_t count; /* of frames, or 0 if that is unknown */
    bool is_live;  /* frames that arrive while an earlier one is in use are dropped */
} video_facts;

typedef struct video_reader video_reader;
typedef struct video_writer video_writer;

/* A function that fails gives false or NULL, and a message. */
typedef struct video_plugin {
    /* `format` is FFmpeg's name for one, or NULL. With `live`, a file plays as a camera would. */
    video_reader *(*open)(const char *source, const char *format, bool live, video_facts *facts,
                          plugin_error *error);
    /* False with an empty message at the end. All frames have the size of the first. */
    bool (*read)(video_reader *reader, video_frame *frame, plugin_error *error);
    void (*close)(video_reader *reader);

    /* The extension picks the format and its usual codec. */
    video_writer *(*create)(const char *path, const picture *first, double rate,
                            plugin_error *error);
    bool (*write)(video_writer *writer, const video_frame *frame, plugin_error *error);
    /* Puts the file in place, or without `keep` discards it, and frees the writer. */
    bool (*finish)(video_writer *writer, bool keep, plugin_error *error);
} video_plugin;

#endif
