// The checking mode, as the entry layer sees it. docs/finding-bugs.md says what it finds.
//
// OFFRAMP_CHECK=1 turns on the hooks of object/checker.h. Kernels that `offramp-cc --check` built
// are run by kernel/, whether that variable is set or not.
#pragma once

#include "core/object/current_call.h"

// As the runtime starts. Fails if a variable of the environment makes no sense.
ol_result_t check_start(void);
// In the last olShutDown. The first comes when all work is done and everything still exists. The
// second comes when only the devices are left, and gives a report that no call has returned.
void check_finish(void);
ol_result_t check_stop(void);

// Around each call of the API while the mode is on. The second gives the call's result.
void check_enter(struct call *call);
ol_result_t check_leave(const struct call *call, ol_result_t result);
