/* How the groups of a looping kernel share its tasks, on NVIDIA.
 *
 * Tickets are drawn in the order of the tasks, TASKS for each step, and a task starts once all those
 * of earlier phases are done. The first task that is not done belongs to a group that is running and
 * has nothing to wait for, so the kernel never depends on groups that the device has yet to start. */

#define STOPPED 0x80000000U /* in the count of tasks done: the condition has held */

/* Gives the whole group its ticket once that task may start, or one past the last. The next ticket is
 * drawn now, so that it has arrived when the task ends. */
static inline uint await_ticket(global uint *control, uint *next, local uint *shared_ticket, uint steps)
{
    if (get_local_id(0) == 0) {
        uint ticket = *next, done = 0;
        if (ticket < steps * TASKS) {
            const uint task = ticket % TASKS, needed = ticket - task + PHASE_START(task);
            do
                asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(done) : "l"(control + DONE) : "memory");
            while (done < needed);
        }
        *shared_ticket = done & STOPPED ? STOPPED : ticket;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *next = atomic_inc(control + DRAWN);
    return *shared_ticket;
}

static inline void finish_task(global uint *control)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(control + DONE) : "memory");
}
