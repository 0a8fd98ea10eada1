/* The video plugin's table. */
#include "video.h"

#include <libavutil/error.h>
#include <stdio.h>

bool video_fail(plugin_error *error, const char *doing, const char *name, int code)
{
    char reason[AV_ERROR_MAX_STRING_SIZE];
    av_strerror(code, reason, sizeof reason);
    snprintf(error->message, sizeof error->message, "cannot %s %s: %s", doing, name, reason);
    return false;
}

const video_plugin quern_plugin = {video_open,   video_read,  video_close,
                                   video_create, video_write, video_finish};
