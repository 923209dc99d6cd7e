// clang's <gpuintrin.h>, for the host. It takes its per-target half from one of three headers, so
// this has it ask for SPIR-V's, and find the one in this folder.
#pragma once

#include <stdint.h>

#define _DEFAULT_FN_ATTRS __attribute__((always_inline, nodebug))
#define __SPIRV__
#include_next <gpuintrin.h>
#undef __SPIRV__
