/* What the two halves of the video plugin share. plugins.h describes the functions. */
#ifndef QUERN_CLI_VIDEO_H
#define QUERN_CLI_VIDEO_H

#include "plugins.h"

/* Says "cannot <doing> <name>: " and FFmpeg's words for the code, and is false. */
bool video_fail(plugin_error *error, const char *doing, const char *name, int code);

video_reader *video_open(const char *source, const char *format, bool live, video_facts *facts,
                         plugin_error *error);
bool video_read(video_reader *reader, video_frame *frame, plugin_error *error);
void video_close(video_reader *reader);

video_writer *video_create(const char *path, const picture *first, double rate,
                           plugin_error *error);
bool video_write(video_writer *writer, const video_frame *frame, plugin_error *error);
bool video_finish(video_writer *writer, bool keep, plugin_error *error);

#endif
