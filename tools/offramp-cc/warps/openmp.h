// OpenMP's threads that wait for one another on a GPU.
//
// A thread may spin on a flag or a lock until another does something. If both are lanes of one
// wave, the other cannot run meanwhile. So such a loop gets a pause. On NVIDIA that is a yield. On
// AMD a lane can leave there for the copy of its kernel that warps.h describes, in which the lanes
// take turns.
#pragma once

#include "common/module.h"

// busy_waits.c. Adds the pauses to the files of a program, before the runtime is linked to them.
// `modules` may have NULLs.
void mark_busy_waits(const LLVMModuleRef *modules, size_t count);

// pauses.c. Both take the linked program.
// For AMD. `flags` are those with which the target reads C.
bool let_threads_wait(const struct compilation *compilation, LLVMModuleRef module,
                      const struct words *flags);
// For NVIDIA. ptxas may have a warp's lanes meet well before a barrier, even where one of them has
// yet to store what the others wait for.
void guard_barriers(LLVMModuleRef module);
