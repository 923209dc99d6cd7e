// Compiles for GPUs: the steps are shared, and a vendor supplies what differs.
#pragma once

#include "common/kernel_file.h"
#include "frontend/frontend.h"

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file);

// A whole program that is not yet optimised.
struct gpu_program {
  const char *bitcode;
  struct words math;  // the bitcode files that clang has to link into it
  struct words flags; // with which its sources were read
};

struct vendor {
  const char *triple;
  LLVMCallConv kernel_convention;
  const char *libclc_file;
  const char *math_macro; // selects the vendor's library in libc/math.c
  const char *math_advice;
  const char *driver_functions; // patterns for what a loaded program may leave undefined
  const char *const *tuning;    // LLVM's options at -O2 and -O3; NULL follows the last

  // Adds the flags that make clang compile for the target.
  void (*select_target)(const struct compilation *compilation, struct words *flags);
  // The bitcode files of the vendor's math library, the main one first, or none.
  struct words (*find_math)(const struct compilation *compilation);
  bool (*add_images)(const struct compilation *compilation, struct gpu_program *program,
                     struct kernel_file *file);
};
extern const struct vendor nvidia, amd;

// Adds the flags with which clang reads sources for a vendor's GPU.
void add_gpu_dialect(const struct compilation *compilation, const struct vendor *vendor,
                     struct words *flags);

// The clang command that optimises and compiles a program, without its output.
struct words back_end(const struct compilation *compilation, const struct vendor *vendor,
                      const struct gpu_program *program);

// nvidia.c and amd.c. They optimise a program, and write its code to a file.
bool make_ptx(const struct compilation *compilation, const struct gpu_program *program,
              const char *ptx);
bool make_amd_object(const struct compilation *compilation, LLVMContextRef context,
                     struct gpu_program *program, const char *object);

// What our C library's functions are called once they are in a program.
#define LIBRARY_PREFIX "__offramp_c_"
// Declares one of them, for link_part to define.
LLVMValueRef library_function(LLVMModuleRef module, const char *name, LLVMTypeRef type);
// Compiles a file of libc/ with `flags`, and links the functions that the module calls.
bool link_part(const struct compilation *compilation, LLVMModuleRef module, const char *file,
               const struct words *flags);

// Replaces LLVM's inexact math operations by calls of the C functions. The back ends would crash on
// them or use approximate instructions.
void call_math_functions(LLVMModuleRef module);

// Makes the module a whole program, by adding what it needs of our C library, and checks that
// nothing is missing. `flags` select the target. Lists the math bitcode that clang has to link.
bool complete_program(const struct compilation *compilation, const struct vendor *vendor,
                      LLVMModuleRef module, const struct words *flags, struct words *out_bitcode);

// Makes each __gpu_exit of an AMD program a return from its kernel.
bool lower_amd_exits(const struct compilation *compilation, LLVMModuleRef module);

// Whether a function is used, and is neither defined nor the driver's.
bool is_missing_function(const struct vendor *vendor, LLVMValueRef function);

// These two refuse what a GPU cannot run. `math` may be NULL.
bool check_features(const struct compilation *compilation, LLVMModuleRef module);
bool check_defined(const struct compilation *compilation, const struct vendor *vendor,
                   LLVMModuleRef module, LLVMModuleRef math);

// amd_stack.c. Whether there is recursion, a call through a pointer or a variable-length array.
// Marks the functions whose calls cannot recurse as `norecurse`.
bool has_unbounded_stack(LLVMModuleRef module);
// Makes such a module right, once it is optimised. `flags` select the target.
bool guard_stack(const struct compilation *compilation, LLVMModuleRef module,
                 const struct words *flags);

// amd_branches.c. `clang` only generates code, from `bitcode`. Changes both if it would go wrong.
bool protect_branches(const struct compilation *compilation, LLVMContextRef context,
                      const char *bitcode, struct words *clang);

// Rewrites the stores in a PTX file that NVIDIA's compilers would get wrong.
bool mend_narrow_stores(const char *ptx_path);
// Likewise for votes whose results are not used.
bool mend_unused_votes(const char *ptx_path);
