// offramp-cc in the builds of OpenMP programs. The options in openmp.cfg and openmp-flang.cfg make
// clang and flang look for some of their tools in a folder of links to offramp-cc. Run under such a
// name, it does that tool's job, and on the way applies what it knows of the compilers' faults.
#pragma once

#include "common/module.h"

#include <stdio.h>

// Whether `program` is such a name.
bool is_openmp_tool(const char *program);
// `command` is the whole command line.
bool run_openmp_tool(const struct words *command);

// What the tool's own steps need of the command that the compiler's driver has run.
struct tool_run {
  struct compilation compilation;
  struct words command;      // with the real tool in our place
  const struct words *given; // as it came, which may be as the name of a file
  const char *driver;
  size_t output; // the index of the output's path, or 0
};

// command.c. Sets the run's command to this one, with `tool` as its program.
bool read_command(struct tool_run *run, const char *tool, const struct words *command);
// The first line that the driver prints for an option, or NULL.
const char *ask_driver(const struct tool_run *run, const char *option);
// Tells whether the driver is of a later LLVM than ours, whose bitcode we may be unable to read.
bool ask_is_later(const struct tool_run *run, bool *out_is_later);
// Runs the command. If that fails, the tool's own messages are the only ones.
bool run_real_tool(const struct tool_run *run);
// `try_tool` for the command as it came, which may be too long to pass word by word.
bool try_as_given(const struct tool_run *run, const char **out_messages);
// The word after the last that matches `option`, or the rest of the last that starts with `prefix`.
// NULL if there is none.
const char *value_after(const struct words *command, const char *option);
const char *value_with(const struct words *command, const char *prefix);
bool is_bitcode_file(const char *path);
// Bitcode has the names of its symbols as plain text. False if the file cannot be read.
bool bitcode_mentions(const char *path, const char *symbol);

// text.c. A copy of some text, without the blanks at its ends.
const char *trimmed(const char *begin, const char *end);
// Text that is written piece by piece to a stream. It must not move while that is open.
struct text {
  FILE *stream;
  char *bytes;
  size_t size;
};
FILE *text_open(struct text *text);
const char *text_close(struct text *text);
bool write_text(const char *path, const char *text);

// front_end.c: in place of clang's front end.
bool compile_c(struct tool_run *run);
// later_ir.c. From a later LLVM, the module has no debug information.
LLVMModuleRef read_compiled(const struct tool_run *run, LLVMContextRef context, const char *path,
                            bool is_later);
bool mend_mappers(const struct tool_run *run, const char *bitcode);

// passed_values.c. A mark is a fact about a file's regions, as the name of a variable. For the host
// these bytes are the definitions of such variables, and for a device the host's bitcode.
struct marks {
  const char *bytes;
  size_t size;
};
#define MARK_OF_REWRITING "__offramp_mark_rewritten"
#define MARK_OF_ALLOCATORS "__offramp_mark_allocators"
// The region on this line has a scalar that its threads may share; the second, unless it is a loop.
#define MARK_OF_SHARING "__offramp_mark_sharing_%ld_"
#define MARK_OF_SYNCHRONISING "__offramp_mark_synchronising_%ld_"
// The region on this line writes a number that clang passes by value. The variable's name follows.
#define MARK_OF_RESULT "__offramp_mark_result_%ld_"
void add_mark(struct marks *marks, const char *mark);
bool has_mark(const struct marks *marks, const char *mark);
// Takes the host's module that nothing has optimised yet. Adds no mark if no region changes a value
// that was passed to it.
void mark_passed_values(struct marks *marks, LLVMModuleRef host);

// initial_device.c. Takes clang 22's unoptimised code for the host. Returns whether it has changed.
bool pass_on_initial_device(LLVMModuleRef host);

// flang.c: in place of flang's front end.
bool compile_fortran(struct tool_run *run);
// hlfir.c. If the source needs mending, the command gets the mended program as its input.
bool mend_hlfir(struct tool_run *run, bool *out_is_changed);
// Takes a device's module that nothing has optimised yet.
void pass_on_chunks(LLVMModuleRef module);

// link.c: in place of the linker of a device's image.
bool link_image(struct tool_run *run);

// originals.c. openmp.cfg has clang keep a file's code as it was before any optimisation, since
// only that shows some of clang's faults. Returns the module to link, or NULL if the file is
// refused.
LLVMModuleRef consult_original(LLVMModuleRef module, const char *path);

// Of such an original.
// private_globals.c. Refuses a construct that clang has made use the original of a private copy.
bool check_private_globals(LLVMModuleRef module);
// team_variables.c and loops.c. They mend what they can, and refuse the rest.
struct mending {
  bool is_right, is_changed;
};
void mend_team_variables(struct mending *mending, LLVMModuleRef module);
void mend_loops(struct mending *mending, LLVMModuleRef module);
// These two take the host's code in place of an original. The first tells if it has changed. The
// second refuses a wrong counter of a region's `simd`, if the host reads it.
bool mend_host_loops(LLVMModuleRef host);
bool check_host_counters(LLVMModuleRef host);
// allocated_variables.c
void mend_allocated_variables(struct mending *mending, LLVMModuleRef module);
// rows.c. `store` gives a counter its last value, from `side`: the variable of a bound of the
// rectangle around the loops. Returns false if it cannot be mended.
bool mend_last_counter(LLVMValueRef store, LLVMValueRef side);
bool is_mended_counter(LLVMValueRef store);
// If this is the branch by which such a loop skips what lies outside a row, its test. Else NULL.
LLVMValueRef test_of_row(LLVMValueRef instruction);
// Returns whether it has changed such a branch, which `test_of_row` then no longer knows.
bool skip_wrapped_counter(LLVMValueRef branch);
// parameters.c. Gives each kernel the parameters of its namesake in `model`.
void match_parameters(struct mending *mending, LLVMModuleRef module, LLVMModuleRef model);
// Lets a module that has no code for its regions serve as a model in place of this one.
void describe_parameters(LLVMModuleRef module, LLVMModuleRef model);

// accesses.c
enum access_kind { ACCESS_READ, ACCESS_WRITE, ACCESS_ESCAPE, ACCESS_REDUCTION };
struct access {
  enum access_kind kind;
  LLVMValueRef at;
  LLVMValueRef site;     // the instruction of the first function that leads there
  LLVMValueRef region;   // the call that starts the parallel region that it lies in, or NULL
  LLVMValueRef handover; // the store of the variable's address among that region's arguments
  bool is_in_teams;      // a `teams` construct lies on the way
  bool is_of_clause;     // clang has written it for a clause, such as `reduction`
  bool is_below_clause;  // its function was called so
};
struct accesses {
  struct access *at;
  size_t count, capacity;
};
#define FOR_ACCESSES(each, all)                                                                    \
  for (const struct access *(each) = (all).at; (size_t)((each) - (all).at) < (all).count; (each)++)
// Those of `function`, and of all that it passes the variable to. Constructors and destructors
// do not count.
struct accesses find_accesses(LLVMValueRef variable, LLVMValueRef function);
bool is_atomic(LLVMValueRef instruction);
static inline bool yields_value(const struct access *access) {
  return access->kind == ACCESS_READ ||
         (access->kind == ACCESS_WRITE && LLVMGetFirstUse(access->at));
}
// Whether a function's threads may order their accesses. Those of another file's function may.
bool may_synchronise(LLVMValueRef function, bool counts_atomics);
// Whether it has a `flush`, by which teams can order theirs. Its parallel regions count too.
bool has_flush(LLVMValueRef function);
// What an address is an offset from, or a cast of.
LLVMValueRef variable_at(LLVMValueRef address);

// later_reads.c. Whether a local variable is plainly read after a store to it, in the store's
// function or in those around its construct. False where that is not clear.
bool is_read_after(LLVMValueRef store);

// Of a file's module, before it is linked.
// recursion.c. `modules` are all of the program's, and NULLs.
void protect_recursive_variables(LLVMModuleRef module, const LLVMModuleRef *modules, size_t count);
// held_variables.c. Takes the same.
void move_held_variables(const LLVMModuleRef *modules, size_t count);
// serial_code.c and opaque_variables.c. They add hints, against faults of OpenMP's optimiser.
void keep_serial_code_right(LLVMModuleRef module);
void make_variables_opaque(LLVMModuleRef module);
// stale_facts.c. The second takes the linked program.
void suspend_inference(LLVMModuleRef module);
void resume_inference(LLVMModuleRef module);
// hints.c. Keeps the optimiser from following values through a variable.
void hint_opaque(LLVMValueRef variable, LLVMValueRef place);
// Makes the function of `place` seem to read and write any memory.
void hint_any_memory(LLVMValueRef place);
// Keeps a kernel generic if `place` is in its code outside `parallel`.
void hint_generic(LLVMValueRef place);
// Takes the linked program.
void delete_hints(LLVMModuleRef module);
// runtime_calls.c. These give the device runtime what clang leaves out.
void describe_private_variables(LLVMModuleRef module);
void pack_long_argument_lists(LLVMModuleRef module);
void leave_thread_ids_to_guards(LLVMModuleRef module);
bool has_indirect_functions(LLVMModuleRef module);
void look_up_indirect_calls(LLVMModuleRef module);

// fortran.c. Takes a module that nothing has optimised yet.
void mend_fortran(LLVMModuleRef module, unsigned lanes);

// kernels.c. The places of what `struct kernel_environment` describes.
enum setting {
  SETTING_HAS_STATE_MACHINE = 0,
  SETTING_MODE = 2,
  SETTING_MAX_THREADS = 4,
  SETTING_MAX_TEAMS = 6,
  SETTING_REDUCTION_SIZE = 7
};
// NULL unless the function is a kernel.
LLVMValueRef environment_of(LLVMValueRef function);
uint64_t kernel_setting(LLVMValueRef environment, enum setting index);
void change_setting(LLVMValueRef environment, enum setting index, uint64_t value);
void allow_large_reducing_teams(LLVMModuleRef module);
LLVMValueRef add_local_variable(LLVMModuleRef module, uint64_t size, unsigned alignment);
// The line of the target region that a function belongs to, or 0.
long line_of_region(LLVMValueRef function);
// For messages: where a function stands in the source.
const char *place_of(LLVMValueRef function);

// Two arguments of __kmpc_parallel_60. The first function has two parameters before the region's
// own.
enum { PARALLEL_FUNCTION = 5, PARALLEL_WRAPPER = 6, THREAD_PARAMETERS = 2 };

static inline bool is_for_gpu(LLVMModuleRef module) {
  return matches(LLVMGetTarget(module), "nvptx* amdgcn*");
}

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
// Calls the device runtime. `result` is NULL for void.
LLVMValueRef call_before(LLVMValueRef place, const char *name, LLVMTypeRef result,
                         LLVMValueRef *arguments, unsigned count);
// It may hold a barrier.
void mark_convergent(LLVMValueRef function);
