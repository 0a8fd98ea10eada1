/* One call of a user's kernel: its arguments are checked, then placed, and after the launch the
 * packed views go back to their arrays. Nothing changes before all checks have passed. */
#ifndef QI_USER_KERNELS_CALL_H
#define QI_USER_KERNELS_CALL_H

#include "array/array.h"
#include "runtime/launch.h"
#include "user_kernels/kernel.h"

/* An array that is passed for a pointer. */
typedef struct qi_passed {
    size_t index;
    const qi_array *array;
    bool is_written;
    bool is_packed;    /* the kernel gets a copy in row order */
    qi_buffer *packed; /* a reference to that copy */
} qi_passed;

/* Large, so start one with qi_call_begin and not with an initialiser. */
typedef struct qi_call {
    qn_context *ctx;
    qi_user_kernel *self;
    const qn_arg *given;
    size_t index; /* of the argument being checked */
    qi_place place;
    uint64_t local_bytes;
    bool uses_svm;
    size_t passed_count;
    size_t values_used;
    qi_arguments args;
    int64_t lengths[QI_MAX_ARGUMENTS]; /* of each pointer argument in elements, or -1 */
    qi_passed passed[QI_MAX_ARGUMENTS];
    _Alignas(16) char values[8192]; /* the converted vectors and structs */
} qi_call;

/* Checks the arguments. Call qi_call_end whether or not this succeeds. */
bool qi_call_begin(qi_call *call, const char *operation, qn_site site, qn_kernel kernel,
                   qi_kernel_use use, const qn_arg *args, size_t count);
/* Computes, packs or versions the arrays, and sets their arguments. */
bool qi_call_place_arrays(qi_call *call);
/* Copies the packed views back, after the launch. */
bool qi_call_return_arrays(qi_call *call);
qn_status qi_call_end(qi_call *call);

/* Raises "argument 2 of 'blur' is 'float radius', but " and the rest, and is false. */
void qi_call_raise(const qi_call *call, qn_status status, const char *format, ...) QI_PRINTF(3, 4);
#define qi_refuse(...) (qi_call_raise(__VA_ARGS__), qi_false())
/* Refuses the argument for its kind; `wanted` says what to pass. */
bool qi_refuse_kind(const qi_call *call, const char *wanted);

/* Zeroed bytes that last until the call ends, or NULL after an error. */
void *qi_call_room(qi_call *call, size_t bytes);

/* Each checks the argument at call->index and adds it to call->args. */
bool qi_take_value(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg);
bool qi_take_pointer(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg);

bool qi_is_same_view(const qi_array *a, const qi_array *b);

/* Whether a described struct is laid out as the parameter's type is. */
bool qi_check_struct(const qi_call *call, qi_user_parameter *parameter, const qi_struct *described);

/* Checks a grid against the kernel and the device, and settles its group size. */
bool qi_settle_grid(qn_context *ctx, const qi_user_kernel *self, const qn_grid *given,
                    qi_grid *grid);

#endif
