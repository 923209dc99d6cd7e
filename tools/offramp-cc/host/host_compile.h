// Kernels for the CPU.
#pragma once

#include "compiler.h"

// Writes a host image (support/host_image.h) for `arch`, which is "host" or an x86-64 level.
bool host_compile(const struct compilation *compilation, const char *arch, const char *output_path);
