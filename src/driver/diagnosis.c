/* Works out why a machine offers no OpenCL device, by retracing the loader's steps. */
#include "base/file.h"
#include "driver/device.h"
#include "driver/opencl.h"
#include "driver/queries.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define INSTALL                                                                                   \
    "Install your GPU's OpenCL driver, or PoCL to run on the CPU. On Debian or Ubuntu: sudo apt " \
    "install pocl-opencl-icd"

static const char NO_HARDWARE[] = "loads but finds no hardware";

static bool is_driver_file(const char *name)
{
    size_t length = strlen(name);
    return length > 4 && strcmp(name + length - 4, ".icd") == 0;
}

static void try_library(const char *name, qi_text *findings)
{
    /* Not closed: a driver's threads and exit handlers may outlive a dlclose. */
    void *library = *name ? dlopen(name, RTLD_LAZY | RTLD_LOCAL) : NULL;
    const char *reason = *name && !library ? dlerror() : NULL;
    if (!*name)
        qi_text_put(findings, "no library");
    else if (!library)
        qi_text_add(findings, "a driver that does not load (%.200s)", reason ? reason : name);
    else if (!dlsym(library, "clGetExtensionFunctionAddress"))
        qi_text_add(findings, "%.200s, which is no OpenCL driver", name);
    else
        qi_text_add(findings, "%.200s, which %s", name, NO_HARDWARE);
}

static void try_driver_file(const char *path, qi_text *findings)
{
    qi_text contents = {0};
    qi_error error;
    qi_text_put(findings, findings->length ? "; " : "");
    if (qi_file_read(path, 4096, &contents, &error)) {
        qi_text_truncate(&contents, strcspn(qi_text_string(&contents), "\n"));
        qi_text_add(findings, "%s names ", path);
        try_library(qi_text_string(&contents), findings);
    } else {
        qi_text_put(findings, error.message);
    }
    qi_text_free(&contents);
}

static void try_folder(DIR *folder, const char *place, qi_text *findings)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[4096];
        qi_print(path, sizeof path, "%s/%s", place, entry->d_name);
        if (is_driver_file(entry->d_name))
            try_driver_file(path, findings);
    }
    closedir(folder);
}

static void explain_no_platform(qi_text *findings)
{
    const char *variable = getenv("OCL_ICD_VENDORS") ? "OCL_ICD_VENDORS" : "OPENCL_VENDOR_PATH";
    const char *given = getenv(variable);
    const char *place = given && *given ? given : "/etc/OpenCL/vendors";
    DIR *folder = opendir(place);
    if (folder) {
        try_folder(folder, place, findings);
        if (place == given && place[strlen(place) - 1] != '/' &&
            strstr(qi_text_string(findings), NO_HARDWARE))
            qi_text_add(findings, "; some loaders need %s to end in a slash", variable);
    } else if (is_driver_file(place)) {
        try_driver_file(place, findings);
    } else if (strstr(place, ".so")) {
        qi_text_add(findings, "%s names ", variable);
        try_library(place, findings);
    }
    if (findings->length)
        return;
    qi_text_add(findings, "there is no driver file (*.icd) in %s", place);
    if (place == given)
        qi_text_add(findings, ", where %s points", variable);
}

static void explain_empty_platforms(const qi_cl_platform *platforms, int count, qi_text *findings)
{
    qi_text name = {0};
    qi_text_put(findings, "the installed drivers find none that they can use: ");
    for (int i = 0; i < count; i++) {
        bool named = qi_cl_platform_query(platforms[i], CL_PLATFORM_NAME, &name) == CL_SUCCESS;
        qi_text_add(findings, "%s%s", i ? ", " : "", named ? qi_text_string(&name) : "unnamed");
        if (named && strcmp(qi_text_string(&name), "rusticl") == 0 && !getenv("RUSTICL_ENABLE"))
            qi_text_put(findings, " (RUSTICL_ENABLE is not set)");
    }
    qi_text_free(&name);
}

void qi_explain_no_device(qi_error *error)
{
    if (!qi_cl_load()) {
        qi_error_write(error, QN_ERROR_NO_DEVICE,
                       "there is no usable OpenCL loader (%s). On Debian or Ubuntu: sudo apt "
                       "install ocl-icd-libopencl1 pocl-opencl-icd",
                       qi_cl_load_problem());
        return;
    }
    qi_cl_platform platforms[QI_MOST_PLATFORMS];
    qi_text findings = {0};
    int count = qi_cl_platforms(platforms);
    if (count)
        explain_empty_platforms(platforms, count, &findings);
    else
        explain_no_platform(&findings);
    qi_error_write(error, QN_ERROR_NO_DEVICE, "no OpenCL device: %.800s. " INSTALL,
                   qi_text_string(&findings));
    qi_text_free(&findings);
}
