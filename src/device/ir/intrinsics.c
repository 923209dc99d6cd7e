// What offramp-cc gives to LLVM IR: every function of <gpuintrin.h>, which it has clang emit, and a
// model of each kind of function, for the attributes that clang sets on this target.
#include <gpuintrin.h>

__gpu_kernel void __offramp_kernel(void) {}
void __offramp_function(void) {}
