/* The few types in which hand-written kernels sum products, and the text that sets them up. */
#include "topics/linalg/arithmetic.h"

qn_dtype qi_product_type(qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_computed_as(dtype);
    return qi_types[dtype].size < 4 ? QN_I32 : dtype;
}

void qi_write_arithmetic(qi_text *text, qn_dtype dtype, int lanes, bool wide)
{
    qn_dtype part =
        qi_is_inexact(dtype) ? qi_types[dtype].component : qi_dtype_find('u', qi_types[dtype].size);
    const char *real = qi_types[part].value;
    qi_text_add(text,
                "#pragma OPENCL FP_CONTRACT ON\n#define PARTS %d\n#define LANES %d\n"
                "typedef %s index_t;\ntypedef %s real;\ntypedef %s%s element;\n",
                1 + qi_is_complex(dtype), lanes, wide ? "long" : "int", real, real,
                qi_is_complex(dtype) ? "2" : "");
    if (lanes == 1)
        qi_text_put(text, "typedef real vector;\n#define LOAD(at) (*(at))\n"
                          "#define STORE(value, at) (*(at) = (value))\n");
    else
        qi_text_add(text,
                    "typedef %s%d vector;\n#define LOAD(at) vload%d(0, at)\n"
                    "#define STORE(value, at) vstore%d(value, 0, at)\n",
                    real, lanes, lanes, lanes);
}
