/* Fails the Nth OpenCL call, and counts the objects that the program has not released. */
#include "control.h"
#include "layer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef void (*build_callback)(cl_program, void *);
typedef void (*memory_callback)(cl_mem, void *);
typedef void (*context_callback)(const char *, const void *, size_t, void *);

static cl_icd_dispatch next;
static atomic_long calls, doomed_call, live_objects;
static atomic_int failure_code;
static _Atomic(const char *) failed_name;

void quern_layer_fail_at(long call, int code)
{
    calls = 0;
    failed_name = NULL;
    failure_code = code ? code : CL_OUT_OF_RESOURCES;
    doomed_call = call;
}

const char *quern_layer_failed(void)
{
    return failed_name;
}

long quern_layer_calls(void)
{
    return calls;
}

long quern_layer_live_objects(void)
{
    return live_objects;
}

static bool is_doomed(const char *name, cl_int *code)
{
    if (++calls != doomed_call)
        return false;
    failed_name = name;
    if (code)
        *code = failure_code;
    return true;
}

#define LIST(...) __VA_ARGS__

#define CALL(name, parameters, arguments)                                   \
    static cl_int faulty_##name parameters                                  \
    {                                                                       \
        return is_doomed(#name, NULL) ? failure_code : next.name arguments; \
    }

#define ENQUEUE(name, parameters, arguments)                                                \
    static cl_int faulty_##name(LIST parameters, cl_uint wait_count, const cl_event *waits, \
                                cl_event *event)                                            \
    {                                                                                       \
        if (is_doomed(#name, NULL))                                                         \
            return failure_code;                                                            \
        cl_int code = next.name(LIST arguments, wait_count, waits, event);                  \
        live_objects += event && !code;                                                     \
        return code;                                                                        \
    }

#define CREATE(name, type, parameters, arguments)                                    \
    static type faulty_##name(LIST parameters, cl_int *code)                         \
    {                                                                                \
        type made = is_doomed(#name, code) ? NULL : next.name(LIST arguments, code); \
        live_objects += made != NULL;                                                \
        return made;                                                                 \
    }

#define COUNTED(retain, release, type)                                               \
    static cl_int faulty_##retain(type object)                                       \
    {                                                                                \
        cl_int code = is_doomed(#retain, NULL) ? failure_code : next.retain(object); \
        live_objects += !code;                                                       \
        return code;                                                                 \
    }                                                                                \
    static cl_int faulty_##release(type object)                                      \
    {                                                                                \
        cl_int code = next.release(object);                                          \
        live_objects -= !code;                                                       \
        return code;                                                                 \
    }

#include "functions.def"

static void *faulty_map(cl_command_queue queue, cl_mem memory, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t bytes, cl_uint wait_count, const cl_event *waits,
                        cl_event *event, cl_int *code)
{
    if (is_doomed("clEnqueueMapBuffer", code))
        return NULL;
    void *address = next.clEnqueueMapBuffer(queue, memory, blocking, flags, offset, bytes,
                                            wait_count, waits, event, code);
    live_objects += event && address;
    return address;
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("QUERN_LAYER_REPORT"), *failed = failed_name;
    FILE *out = path ? fopen(path, "a") : NULL;
    if (!out)
        return;
    fprintf(out, "calls %ld live %ld failed %s\n", quern_layer_calls(), quern_layer_live_objects(),
            failed ? failed : "none");
    fclose(out);
}

void faults_install(cl_icd_dispatch *table)
{
    const char *call = getenv("QUERN_LAYER_FAIL"), *code = getenv("QUERN_LAYER_FAIL_CODE");
    if (call)
        quern_layer_fail_at(strtol(call, NULL, 10), code ? (int)strtol(code, NULL, 10) : 0);
    next = *table;
#undef CALL
#undef ENQUEUE
#undef CREATE
#undef COUNTED
#define CALL(name, ...) table->name = faulty_##name;
#define ENQUEUE CALL
#define CREATE CALL
#define COUNTED(retain, release, type) CALL(retain, type) CALL(release, type)
#include "functions.def"
    table->clEnqueueMapBuffer = faulty_map;
}
