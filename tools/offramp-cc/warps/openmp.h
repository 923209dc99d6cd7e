// OpenMP's threads that wait for one another on AMD.
//
// A thread may spin on a flag or a lock until another does something. If both are lanes of one
// wave, the other cannot run meanwhile. So such a loop gets a pause, at which a lane can leave for
// the copy of its kernel that warps.h describes, and there the lanes take turns.
#pragma once

#include "common/module.h"

// busy_waits.c. Adds the pauses to the files of a program, before the runtime is linked to them.
// `modules` may have NULLs.
void mark_busy_waits(const LLVMModuleRef *modules, size_t count);

// pauses.c. Takes the linked program. `flags` are those with which the target reads C.
bool let_threads_wait(const struct compilation *compilation, LLVMModuleRef module,
                      const struct words *flags);
