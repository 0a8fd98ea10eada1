/* Finds the principal components of a table: the few directions along which its rows differ most.
 *
 *     example_principal_components [TABLE.csv]
 *
 * Without a table, it makes one in which two hidden quantities drive five columns. */
#include "example.h"

enum { ROWS = 2000, HIDDEN = 2, COLUMNS = 5 };

static void make_table(qn_context *ctx, const char *path)
{
    static const char *const NAMES[COLUMNS] = {"height", "span", "weight", "waist", "pulse"};
    static const float EFFECTS[HIDDEN][COLUMNS] = {{9, 10, 7, 2, -1}, {0, 0, 9, 8, 5}};
    qn_array effects =
        qn_from_host(ctx, QN_F32, QN_SHAPE(HIDDEN, COLUMNS), EFFECTS, sizeof EFFECTS);
    qn_array hidden = qn_normal(ctx, QN_F32, QN_SHAPE(ROWS, HIDDEN), qn_philox(1, 0));
    qn_array noise = qn_normal(ctx, QN_F32, QN_SHAPE(ROWS, COLUMNS), qn_philox(1, 1));
    qn_array table = qn_eval(QN_EXPR("100 + hidden @ effects + noise", hidden, effects, noise));
    qn_array columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = qn_index(table, 1, i);
    qn_save_all(columns, NAMES, COLUMNS, path, NULL);
}

int main(int argc, char **argv)
{
    qn_context *ctx = qn_open(NULL);
    const char *path = argc > 1 ? argv[1] : "measurements.csv";
    if (argc == 1)
        make_table(ctx, path);
    const qn_load_options options = {sizeof options, QN_LOAD_NARROW};
    qn_array table = qn_load_with(ctx, path, &options);

    /* Rows with empty cells are left out. The columns have units of their own, so each is measured
     * in its standard deviation. */
    qn_array data =
        QN_EXPR("full = table[all(isfinite(table), axis=1)]; spread = std(full, axis=0);"
                "(full - mean(full, axis=0)) / where(spread > 0, spread, 1)",
                table);
    qn_array u, s, axes;
    qn_svd(data, 0, &u, &s, &axes);
    qn_array shares = QN_EXPR("s**2 / sum(s**2)", s);
    int64_t needed = qn_item_int(QN_EXPR("sum(cumsum(shares) < 0.95) + 1", shares));

    printf("%lld complete rows. Each component's share of the variance:\n%s\n",
           (long long)qn_dim(data, 0), qn_format(qn_round(shares, 3), NULL));
    printf("The first %lld explain 95%%. Their weights on the columns", (long long)needed);
    for (const char *const *name = qn_file_parts(ctx, path, &options); *name; name++)
        printf(" %s", *name);
    printf(":\n%s\n", qn_format(QN_EXPR("round(axes[:needed], 2)", axes, needed), NULL));

    /* Those components alone must give back 95% of the variance. */
    double lost = qn_item(QN_EXPR("scores = (u * s)[:, :needed];"
                                  "(norm(data - scores @ axes[:needed]) / norm(data))**2",
                                  data, u, s, axes, needed));
    return end_example(ctx, lost <= 0.0501 && (argc > 1 || needed == HIDDEN));
}
