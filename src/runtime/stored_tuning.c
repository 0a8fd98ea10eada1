/* Reads and writes the files of measured tunings. */
#include "runtime/stored_tuning.h"

#include "base/file.h"
#include "runtime/disk_cache.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The settings follow on the second line, and the device's name, for people, on the third. */
#define FIRST_LINE "quern tuning 1\n"

enum { PATH_ROOM = 4096, LARGEST_FILE = 4096 };

/* A new driver may want other shapes, so its version is part of the name. */
static bool make_path(const qn_device_info *info, const char *directory, char *path, size_t room)
{
    const char *const parts[] = {info->name, info->platform, info->driver_version};
    qi_hash key = {0};
    for (size_t i = 0; i < QI_COUNT(parts); i++)
        key = qi_hash_string(key, parts[i]);
    return (size_t)qi_print(path, room, "%s/%016" PRIx64 ".tuning", directory, key.low) < room;
}

bool qi_stored_tuning_parse(qi_device *device, const char *text)
{
    if (strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return false;
    text += strlen(FIRST_LINE);
    size_t length = strcspn(text, "\n");
    char settings[QI_SETTINGS_ROOM];
    qi_error error;
    if (length >= sizeof settings || text[length] != '\n')
        return false;
    memcpy(settings, text, length);
    settings[length] = '\0';
    return qi_tuning_apply(device, settings, &error);
}

void qi_stored_tuning_apply(qi_device *device, const char *directory)
{
    char path[PATH_ROOM], *folder = qi_cache_limit() ? qi_cache_directory(directory) : NULL;
    qi_text contents = {0};
    qi_error error;
    if (folder && make_path(&device->info, folder, path, sizeof path) &&
        qi_file_read(path, LARGEST_FILE, &contents, &error))
        qi_stored_tuning_parse(device, qi_text_string(&contents));
    qi_text_free(&contents);
    free(folder);
}

bool qi_stored_tuning_path(qn_context *ctx, char *path, size_t room)
{
    const char *directory = ctx->family->cache_directory;
    if (!directory)
        return qi_fail(ctx, QN_ERROR_FILE,
                       "a tuning is kept in the cache folder, and the cache is off; set "
                       "QUERN_CACHE_DIR, and a QUERN_CACHE_LIMIT above 0");
    if (!make_path(&ctx->device.info, directory, path, room) || !qi_make_folders(directory))
        return qi_fail(ctx, QN_ERROR_FILE,
                       "cannot make the cache folder '%s'; set QUERN_CACHE_DIR to another",
                       directory);
    return true;
}

bool qi_stored_tuning_write(qn_context *ctx, const char *settings)
{
    char path[PATH_ROOM];
    qi_output output;
    qi_error error;
    if (!qi_stored_tuning_path(ctx, path, sizeof path))
        return false;
    if (!qi_output_open(&output, path, &error))
        return qi_fail_with(ctx, &error);
    (void)fprintf(output.stream, FIRST_LINE "%s\n%s\n", settings, ctx->device.info.name);
    return qi_output_commit(&output, true, &error) || qi_fail_with(ctx, &error);
}

bool qi_stored_tuning_remove(qn_context *ctx)
{
    char path[PATH_ROOM];
    return qi_stored_tuning_path(ctx, path, sizeof path) &&
           (remove(path) == 0 || errno == ENOENT ||
            qi_fail(ctx, QN_ERROR_FILE, "cannot remove '%s': %s", path, strerror(errno)));
}
