/* The state that the parts of the analysis in usage.h share. */
#ifndef QUERN_CLI_ANALYSIS_INTERPRETER_H
#define QUERN_CLI_ANALYSIS_INTERPRETER_H

#include "usage.h"

enum { LANES = 3, ALL_LANES = -1, MOST_VARIABLES = 2048, MOST_CALL_ARGUMENTS = 64 };

/* What is known of a number, a vector, a pointer or an image. */
typedef struct value {
    affine lanes[LANES];   /* a scalar fills all three, and a pointer's is its offset in bytes */
    int width;             /* the components of a vector, where they are known; else 0 or 1 */
    uint64_t targets;      /* a bit for each parameter that it may point into, or be */
    int64_t element_bytes; /* of what it points to; 0 if unknown */
} value;

typedef struct variable {
    const char *name;
    value contents;
    unsigned assigned; /* a bit for each lane that has been given a value */
    int branching;     /* the branches and loops around its declaration */
} variable;

typedef struct function {
    const token *name; /* which its parameters and its body follow */
} function;

typedef struct interpreter {
    arena *memory;
    kernel_usage *usage;
    const int64_t *group;
    const token *at;
    function *functions;
    size_t function_count;

    variable *variables;                 /* a stack */
    size_t variable_count, global_count; /* the first belong to the whole program */
    size_t frame;                        /* the first of the present function's */
    size_t oldest_change;                /* the first that has changed in this turn of a loop */
    variable *result;                    /* what the present function returns */
    int branching, nesting;
    bool is_recording; /* false while a loop's variables still change */
    size_t steps;
    bool failed;
} interpreter;

/* After a failure the source seems to be at its end, so that every loop over it stops. */
void give_up(interpreter *in);
/* Moves past the next token. */
const token *advance(interpreter *in);
/* The same if it is this one. */
bool accept_token(interpreter *in, const char *text);
void expect(interpreter *in, const char *text);
/* Counts one more level of recursion, and fails if that is too many. Undo it with in->nesting--. */
bool descend(interpreter *in);

value scalar_value(affine number);
/* The size of a type such as "float4", or 0 for a name that is none of OpenCL's numbers. */
int64_t size_of_type(const char *name);

variable *declare(interpreter *in, const char *name);
variable *find_variable(interpreter *in, const char *name);
/* Inside a branch or a loop, the variable may also keep its old value. */
void assign(interpreter *in, variable *v, int lane, value contents);

/* `pointer` moved on by so many of its elements. */
value move_pointer(value pointer, affine elements);
/* Notes a read or a write where `pointer` points. A read gives what is known of the result. */
value read_through(interpreter *in, const value *pointer);
void write_through(interpreter *in, const value *pointer);

/* An expression with commas, and one without. */
value run_expression(interpreter *in);
value run_assignment(interpreter *in);
/* Of tokens that end with an empty one. False if their value is not known. */
bool evaluate_constant(arena *memory, const token *tokens, int64_t *result);

void run_statement(interpreter *in);
/* Runs each of the program's functions of this name. False if it has none. */
bool call_function(interpreter *in, const char *name, const value *arguments, int count,
                   value *result);
value call_builtin(interpreter *in, const char *name, const value *arguments, int count);

#endif
