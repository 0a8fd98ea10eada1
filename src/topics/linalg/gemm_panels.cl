/* How the kernels after gemm_pack.cl find the panels of a tile. A product has `down` by `across`
 * tiles, each of one left panel and PANELS right ones. The strides count panels. */

#define PANELS (TERMS == 1 ? 2 : 1)

#define PANEL_PARAMETERS                                                                 \
    int left_outer, int left_inner, int right_outer, int right_inner, int inner_batches, \
        int down, int across

#define LEFT_PANEL(batch, y) \
    (size_t)((batch) / inner_batches * left_outer + (batch) % inner_batches * left_inner + (y))
#define RIGHT_PANEL(batch, x)                                                                \
    (size_t)((batch) / inner_batches * right_outer + (batch) % inner_batches * right_inner + \
             (x) * PANELS)

