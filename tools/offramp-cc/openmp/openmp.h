// offramp-cc in the builds of OpenMP programs. The options in openmp.cfg and openmp-flang.cfg make
// clang and flang look for some of their tools in a folder of links to offramp-cc. Run under such a
// name, it does that tool's job, and on the way applies what it knows of the compilers' faults.
#pragma once

#include "common/module.h"

// Whether `program` is such a name.
bool is_openmp_tool(const char *program);
// `command` is the whole command line.
bool run_openmp_tool(const struct words *command);

// What the tool's own steps need of the command that the compiler's driver has run.
struct tool_run {
  struct compilation compilation;
  struct words command; // with the real tool in our place
  const char *driver;
  size_t output; // the index of the output's path, or 0
};

// command.c. Sets the run's command to this one, with `tool` as its program.
bool read_command(struct tool_run *run, const char *tool, const struct words *command);
// The first line that the driver prints for an option, or NULL.
const char *ask_driver(const struct tool_run *run, const char *option);
// Runs the command. If that fails, the tool's own messages are the only ones.
bool run_real_tool(const struct tool_run *run);
// The word after the last that matches `option`, or the rest of the last that starts with `prefix`.
// NULL if there is none.
const char *value_after(const struct words *command, const char *option);
const char *value_with(const struct words *command, const char *prefix);
bool is_bitcode_file(const char *path);

// link.c: in place of the linker of a device's image.
bool link_image(struct tool_run *run);

// Of a file's module, before it is linked.
// reductions.c. Refuses a loop that clang has made update the original of its reduction.
bool check_reductions(LLVMModuleRef module);
// recursion.c. `modules` are all of the program's, and NULLs.
void protect_recursive_variables(LLVMModuleRef module, const LLVMModuleRef *modules, size_t count);
// runtime_calls.c. These give the device runtime what clang leaves out.
void describe_private_variables(LLVMModuleRef module);
bool has_indirect_functions(LLVMModuleRef module);
void look_up_indirect_calls(LLVMModuleRef module);

// fortran.c. Takes a module that nothing has optimised yet.
void mend_fortran(LLVMModuleRef module, unsigned lanes);

// The name of the function that an instruction calls, or "".
static inline const char *callee_of(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  return callee && LLVMIsAFunction(callee) ? name_of(callee) : "";
}

// Our device runtime's twin of "__kmpc_NAME", of which the optimiser assumes nothing.
static inline const char *own_name_for(const char *name) {
  return format("__offramp_omp_%s", name + sizeof "__kmpc_" - 1);
}

// runtime_calls.c. The second makes a call go to another function of the same type.
LLVMValueRef declare_function(LLVMModuleRef module, const char *name, LLVMTypeRef type);
void change_callee(LLVMValueRef call, const char *name);
