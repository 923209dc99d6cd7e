// CUDA C++ as a source; docs/cuda-sources.md says what that means.
//
// Only clang's CUDA mode knows the language, and only for NVIDIA. So every target reads the source
// in that mode, over the headers of src/device/cuda, which call <gpuintrin.h> as plain functions.
// The IR is then made fit for any device, and goes on as a user's IR does.
#pragma once

#include "common/module.h"

// A source is always read with its lines, for messages.
static inline bool keeps_debug_info(const struct compilation *compilation) {
  return compilation->debug_info ||
         (compilation->check && compilation->target.family == FAMILY_HOST);
}

// source.c. The first is the start of a command, and the second gives IR for NVIDIA. `flags` are
// those with which the target reads C++.
struct words cuda_preprocessor(const struct compilation *compilation, const struct words *flags);
LLVMModuleRef translate_cuda(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const char *preprocessed,
                             const struct words *flags);

// respell.c. clang works out a shift of constants itself, and if the count is out of range, not as
// NVIDIA does. The second tells whether a message of clang's points at the operator of such a
// shift. The third makes those at `places` in the text call a function of <__offramp/integers.h>.
const char *respell_for_clang(const char *text);
bool names_wide_shift(const char *message, const char *place);
const char *respell_wide_shifts(const char *text, struct words *places);

// portable.c. Makes that IR fit for adapt_ir. `layout` is the target's.
void make_portable(const struct compilation *compilation, LLVMModuleRef module, const char *layout);

// symbols.c. The first comes before a module is linked with those of earlier sources, and the
// second when all are.
void rename_static_kernels(LLVMModuleRef module, LLVMModuleRef earlier, size_t number);
bool finish_cuda_program(const struct compilation *compilation, LLVMModuleRef module);
// Marks a function as an error, with this message, if a kernel turns out to need it.
void refuse_if_used(LLVMValueRef function, const char *message);

// arithmetic.c. Gives shifts and conversions that C++ leaves undefined NVIDIA's results.
void define_arithmetic(enum family family, LLVMModuleRef module);
// lockstep.c. Makes a warp's lanes meet at their volatile stores to shared memory.
void keep_lanes_in_step(LLVMModuleRef module);
