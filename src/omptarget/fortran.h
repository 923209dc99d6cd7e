// flang builds a region for the CPU as it does for a GPU, with calls of the device runtime. This is
// that runtime, over libomp. As on a GPU, the kernel is called once for each team.
#pragma once

#include "formats/elf_image.h"
#include "omptarget/region.h"

// Calls the kernel with `environment` as its first argument. It may run on several threads at once.
typedef ol_result_t team_launcher(void *argument, uintptr_t environment);

// Runs the teams that the request asks for, and returns when all have ended.
ol_result_t fortran_run_teams(const struct kernel *kernel, const struct launch_request *request,
                              team_launcher *launch, void *argument);

// If the image has flang's code, gives it our routines where libomp would not know of the teams.
void fortran_bind_routines(struct elf_image *image, char *bytes);
