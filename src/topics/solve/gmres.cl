/* Restarted GMRES, preconditioned on the right. Each new vector is made orthogonal to the basis by
 * classical Gram-Schmidt, twice, which takes two rounds of sums however long the basis is. */

enum { ROTATE = FIRST_STEP };

typedef struct state {
    common run;
    number inverse_norm; /* of the vector that joins the basis next */
} state;

/* After the state come lists of restart + 1 numbers: five, and then one for each column of R. */
enum { PROJECTION, COSINES, SINES, RIGHT_SIDE, SOLUTION, COLUMNS };

global number *list(global state *s, int which)
{
    return (global number *)(s + 1) + which * ((int)s->run.given[0] + 1);
}

void advance(global state *s, int step, number first, number second)
{
    global number *cosines = list(s, COSINES), *sines = list(s, SINES), *g = list(s, RIGHT_SIDE);
    real norm = sqrt(real_part(second));
    s->inverse_norm = from_real(norm > 0 ? 1 / norm : 0);
    if (step == START) {
        g[0] = from_real(norm);
        return;
    }
    int last = s->run.done;
    global number *column = list(s, COLUMNS + last);
    real largest = norm;
    for (int i = 0; i < last; i++) {
        number upper = column[i], lower = column[i + 1];
        column[i] = conjugate_times(cosines[i], upper) + times(sines[i], lower);
        column[i + 1] = times(cosines[i], lower) - times(sines[i], upper);
        largest = fmax(largest, magnitude(column[i]));
    }
    real pivot = hypot(magnitude(column[last]), norm);
    if (!is_divisor(&s->run, from_real(pivot <= EPSILON * largest ? 0 : pivot)))
        return;
    cosines[last] = column[last] / pivot;
    sines[last] = from_real(norm / pivot);
    column[last] = from_real(pivot);
    g[last + 1] = -times(sines[last], g[last]);
    g[last] = conjugate_times(cosines[last], g[last]);
    record(&s->run, magnitude(g[last + 1]));
}

kernel void gmres_extend(SOLVER_PARAMETERS, global number *restrict w,
                         global number *restrict basis)
{
    if (s->run.halt)
        return;
    real factor = real_part(s->inverse_norm);
    basis += (size_t)s->run.done * count;
    FOR_ITEM_SHARE(i, count)
        basis[i] = w[i] *= factor;
}

/* Leaves one sum for each of the `iteration` vectors of the basis. */
kernel void gmres_project(SOLVER_PARAMETERS, global const number *restrict w,
                          global const number *restrict basis)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    for (int k = 0; k < iteration; k += 2) {
        global const number *v = basis + (size_t)k * count;
        global const number *next = k + 1 < iteration ? v + count : v;
        number first = 0, second = 0;
        FOR_ITEM_SHARE(i, count) {
            first += conjugate_times(v[i], w[i]);
            second += conjugate_times(next[i], w[i]);
        }
        first = sum_of_group(first, scratch);
        second = sum_of_group(second, scratch);
        if (ITEM == 0) {
            PARTIALS[k * GROUPS + THIS_GROUP] = first;
            PARTIALS[(k + 1) * GROUPS + THIS_GROUP] = second;
        }
    }
}

/* A group for each of those sums. `step` counts the rounds before this one. */
kernel void gmres_collect(SOLVER_PARAMETERS)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    number sum = sum_of_partials(PARTIALS + THIS_GROUP * count, count, scratch);
    if (ITEM == 0) {
        global number *entry = list(s, COLUMNS + s->run.done) + THIS_GROUP;
        *entry = step ? *entry + sum : sum;
        list(s, PROJECTION)[THIS_GROUP] = sum;
    }
}

number combination(global const number *weights, int length, global const number *basis, int count)
{
    number sum = 0;
#pragma unroll 4
    for (int k = 0; k < length; k++)
        sum += times(weights[k], basis[(size_t)k * count]);
    return sum;
}

kernel void gmres_subtract(SOLVER_PARAMETERS, global number *restrict w,
                           global const number *restrict basis)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    global const number *projection = list(s, PROJECTION);
    number square = 0;
    FOR_ITEM_SHARE(i, count)
        square += squared(w[i] -= combination(projection, iteration, basis + i, count));
    FINISH(0, square);
}

/* One group solves the triangle, and lifts the halt so that the preconditioner can run. */
kernel void gmres_solve(SOLVER_PARAMETERS)
{
    if (ITEM > 0)
        return;
    global number *y = list(s, SOLUTION);
    for (int row = s->run.done - 1; row >= 0; row--) {
        number sum = list(s, RIGHT_SIDE)[row];
        for (int column = row + 1; column < s->run.done; column++)
            sum -= times(list(s, COLUMNS + column)[row], y[column]);
        y[row] = sum / real_part(list(s, COLUMNS + row)[row]);
    }
    s->run.halt = RUNNING;
    s->run.weight = s->run.unscale;
    s->run.keep = 1;
}

kernel void gmres_correction(SOLVER_PARAMETERS, global number *restrict correction,
                             global const number *restrict basis)
{
    global const number *y = list(s, SOLUTION);
    int length = s->run.done;
    FOR_ITEM_SHARE(i, count)
        correction[i] = combination(y, length, basis + i, count);
}
