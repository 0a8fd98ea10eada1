/* A folder for a test's files, which is removed with all that it holds. */
#ifndef QUERN_TESTS_FILES_H
#define QUERN_TESTS_FILES_H

#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/quern kernels XXXXXX";

static inline int enter_folder(void **state)
{
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind,
                               struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static inline int leave_folder(void **state)
{
    (void)state;
    return chdir("/") != 0 || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

static inline void write_file(const char *path, const char *text)
{
    FILE *stream = fopen(path, "w");
    assert_true(stream && fputs(text, stream) >= 0 && fclose(stream) == 0);
}

#endif
