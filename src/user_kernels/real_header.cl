/* <quern/real.h>: the widest float and the widest integer that the device has. */

#if QN_HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double qn_real;
#else
typedef float qn_real;
#endif

#if QN_HAS_INT64
typedef long qn_index;
#else
typedef int qn_index;
#endif
