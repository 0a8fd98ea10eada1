/* Packs filters as conv_pairs.cl reads them. A work-item takes a panel, and fills it up with zeros.
 * A window has `length` elements, and a group has `width` of the outputs. */
QI_KERNEL(1)
pack_filters(QI_TASK global const float *restrict filters, global short *restrict packed,
             int length, int outputs, int width)
{
    const int panels = (width + PANEL - 1) / PANEL, rows = length + length % 2;
    const int group = QI_GROUP / panels, skipped = QI_GROUP % panels * PANEL;
    filters += group * width + skipped;
    packed += QI_GROUP * rows * PANEL;
    for (int k = 0; k < rows; k++) {
        const int count = k < length ? width - skipped : 0;
#pragma clang loop vectorize(disable) unroll(disable)
        for (int j = 0; j < PANEL; j++)
            packed[(k / 2 * PANEL + j) * 2 + k % 2] = j < count ? filters[k * outputs + j] : 0;
    }
}
