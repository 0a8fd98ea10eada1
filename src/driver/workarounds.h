/* Changes to Quern's own kernel source that steer it past faults in drivers' compilers. */
#ifndef QI_DRIVER_WORKAROUNDS_H
#define QI_DRIVER_WORKAROUNDS_H

#include "driver/device.h"

/* Rewrites a whole program, if the device's compiler needs that. It relies on two things. Each
 * kernel's declaration starts with "kernel void" or QI_KERNEL, outside any macro. And a kernel with
 * a barrier is launched in groups no larger than the tuning's group_size; otherwise it traps. */
void qi_work_around_compiler(const qi_device *device, qi_text *source);

#endif
