/* Which of NVIDIA's tensor cores serve a product, and whether they work with this driver. */
#ifndef QI_LINALG_TENSOR_CORES_H
#define QI_LINALG_TENSOR_CORES_H

#include "topics/linalg/gemm.h"

/* A local array `ring` of QI_RING_MARK bytes grows to QI_RING_BYTES, and 128 more for barriers. */
enum { QI_RING_MARK = 4444, QI_RING_BYTES = 192 << 10 };

extern const char qi_cl_gemm_wgmma[];

/* Like qi_kernel_get for a kernel that uses gemm_wgmma.cl, which it adds to the preamble. */
qi_kernel *qi_wgmma_kernel(qn_context *ctx, const char *file, const char *name, qi_text *preamble);

/* Whether the device has each instruction for this type, and the context allows it. */
bool qi_has_mma(const qn_context *ctx, const qi_gemm *gemm);
bool qi_has_wgmma(const qn_context *ctx, const qi_gemm *gemm);

/* Whether `path`, which is QI_CORES_TILES or one after it, gives right products of this type. The
 * first call runs a small one in a sibling context. A plan that is being explained says why not. */
bool qi_cores_work(qn_context *ctx, const qi_gemm *gemm, qi_core_use path);

#endif
