// Compiles for the CPU.
#pragma once

#include "common/kernel_file.h"

// formats/host_image.h describes the image.
bool add_host_image(const struct compilation *compilation, struct kernel_file *file);

// For --run-step: reads the one source as LLVM IR, runs that step, and prints the result.
bool run_host_step(const struct compilation *compilation);
