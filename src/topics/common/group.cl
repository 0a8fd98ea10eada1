/* Reductions and scans over the work-items of a group, through one value each of local memory. All
 * of a group call them, and a barrier must pass before `shared` is used for anything else.
 *
 * The text before this defines the type GROUP_VALUE, and GROUP_JOIN(a, b), which is associative.
 * Neither function is static: PoCL 3 would fold a local array into it, where all running groups
 * would share it. */

/* Joins each run of `team` neighbours, for the first of them. GROUP_JOIN must also commute. */
GROUP_VALUE group_reduce(local GROUP_VALUE *shared, GROUP_VALUE mine, const int team)
{
#if !QI_CHUNKS
    const int id = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[id] = mine;
    for (int reach = team / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((id & (team - 1)) < reach)
            shared[id] = mine = GROUP_JOIN(mine, shared[id + reach]);
    }
#endif
    return mine;
}

/* Gives what the members of a team before this one hold, and what all hold. Members are `spacing`
 * apart. The first one's `before` is left as it is. */
void group_scan(local GROUP_VALUE *shared, GROUP_VALUE mine, const int member, const int team,
                const int spacing, GROUP_VALUE *before, GROUP_VALUE *total)
{
    const int id = get_local_id(0);
    for (int distance = 1; distance < team; distance *= 2) {
        shared[id] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member >= distance)
            mine = GROUP_JOIN(shared[id - distance * spacing], mine);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    shared[id] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = shared[id + (team - 1 - member) * spacing];
    if (member > 0)
        *before = shared[id - spacing];
    barrier(CLK_LOCAL_MEM_FENCE);
}

