/* Packs filters as conv_bytes.cl reads them. A work-item takes a panel, and fills it up with zeros.
 * A window has `length` elements, and a group has `width` of the outputs. */
QI_KERNEL(1)
pack_filters(QI_TASK global const float *restrict filters, global int *restrict packed, int length,
             int outputs, int width)
{
    const int panels = (width + PANEL - 1) / PANEL, steps = (length + TERMS - 1) / TERMS;
    const int group = QI_GROUP / panels, skipped = QI_GROUP % panels * PANEL;
    const int bits = 32 / TERMS;
    filters += group * width + skipped;
    packed += QI_GROUP * (steps + 1) * PANEL;
#pragma nounroll
    for (int i = 0; i < (steps + 1) * PANEL; i++)
        packed[i] = 0;
    for (int k = 0; k < length; k++) {
        global int *row = packed + (1 + k / TERMS) * PANEL;
#pragma clang loop vectorize(disable) unroll(disable)
        for (int j = 0; j < min(width - skipped, PANEL); j++) {
            const int weight = filters[k * outputs + j];
            packed[j] += weight;
            row[j] |= (weight & ((1u << bits) - 1)) << (k % TERMS * bits);
        }
    }
}
