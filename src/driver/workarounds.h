/* Changes to Quern's own kernel source that steer it past faults in drivers' compilers. */
#ifndef QI_DRIVER_WORKAROUNDS_H
#define QI_DRIVER_WORKAROUNDS_H

#include "driver/device.h"

/* Rewrites a whole program, if the device's compiler needs that. It relies on two things: each
 * kernel is declared with the words "kernel void", and one that has a barrier is launched in
 * groups no larger than the tuning's group_size. A kernel that breaks the second rule traps. */
void qi_work_around_compiler(const qi_device *device, qi_text *source);

#endif
