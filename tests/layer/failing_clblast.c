/* A stand-in for CLBlast that refuses every product. */
#include "control.h"

enum { NOT_IMPLEMENTED = -1024 };

LAYER_EXPORT int CLBlastSgemm(void);

int CLBlastSgemm(void)
{
    return NOT_IMPLEMENTED;
}
