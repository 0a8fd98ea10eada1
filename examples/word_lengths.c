/* Finds the lengths of the words in a text with a segmented scan, and tallies them with a sort. */
#include <quern/quern.h>

int main(void)
{
    static const char TEXT[] = "the mills grind slowly but they grind small ";
    qn_context *ctx = qn_open(NULL);
    qn_array text = qn_from_host(ctx, QN_U8, QN_SHAPE(sizeof TEXT - 1), TEXT, sizeof TEXT - 1);

    /* The count of letters starts afresh at each space, and is read just before the next one. */
    qn_array lengths = QN_EXPR("space = text == 32;"
                               "letters = cumsum(~space, dtype=uint8, starts=space);"
                               "extract(space[1:], letters)",
                               text);
    qn_array distinct, counts;
    qn_unique_all(lengths, &distinct, NULL, NULL, &counts);
    qn_print(distinct);
    qn_print(counts);

    int32_t found[4] = {0};
    qn_to_host(counts, QN_I32, found, sizeof found);
    bool right = found[0] == 2 && found[1] == 1 && found[2] == 4 && found[3] == 1;
    return qn_close(ctx) != QN_OK || !right;
}
