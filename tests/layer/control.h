/* How tests steer the loader layer, which OPENCL_LAYERS=build/lib/libquern_layer.so switches on.
 *
 * QUERN_LAYER_PROFILE=videocore|gc7000   lowers and enforces the limits of that board
 * QUERN_LAYER_FAIL=N                     fails the Nth OpenCL call, from 1; releases never fail
 * QUERN_LAYER_FAIL_CODE=-4               with this code instead of CL_OUT_OF_RESOURCES
 * QUERN_LAYER_REPORT=FILE                adds "calls N live N failed NAME|none" to FILE at exit
 * QUERN_LAYER_SOURCES=FILE               adds the source of each program to FILE
 * QUERN_LAYER_KERNELS=FILE               adds the name of each kernel that is created to FILE
 * QUERN_LAYER_WRONG=reads                flips a bit in what is read or mapped
 *                   launches             drops kernel launches, and reports success
 *                   exp                  makes exp() wrong in its fourth decimal
 *                   clock                makes event times 42 times too small
 *                   clover               shows a platform's first device as a GPU with OpenCL 1.1
 *                   crash:NAME           ends the process by SIGSEGV when that kernel is created;
 *                                        hang:NAME never returns, and exit:NAME exits with 0
 *
 * A test that fails many calls in one process finds the functions below with dlopen on the path in
 * OPENCL_LAYERS, and dlsym. */
#ifndef QUERN_LAYER_CONTROL_H
#define QUERN_LAYER_CONTROL_H

#define LAYER_EXPORT __attribute__((visibility("default")))

/* Starts counting afresh, and fails the Nth call from now with `code`. 0 fails none. */
LAYER_EXPORT void quern_layer_fail_at(long call, int code);
/* The name of the call that has failed since then, or NULL. */
LAYER_EXPORT const char *quern_layer_failed(void);
/* The calls since then that could have failed. */
LAYER_EXPORT long quern_layer_calls(void);
/* The references that the program holds to OpenCL objects of all kinds. */
LAYER_EXPORT long quern_layer_live_objects(void);

#endif
