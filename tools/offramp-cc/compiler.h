// What the parts of offramp-cc share: the parsed command line, tools, scratch files and messages.
// Strings and lists last until the program exits, and running out of memory ends it.
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>

// A list of words, such as a command. Zero is the empty list; otherwise NULL follows the last word.
struct words {
  const char **at;
  size_t count, capacity;
};
void words_append(struct words *words, const char *word);
void words_extend(struct words *words, const struct words *more);
// Appends any number of words: WORDS_ADD(&command, "-o", path).
#define WORDS_ADD(words, ...)                                                                      \
  words_add(words, (const char *const[]){__VA_ARGS__},                                             \
            sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))
void words_add(struct words *words, const char *const *more, size_t count);

void *allocate(size_t size); // zeroed
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern, ...);
bool starts_with(const char *text, const char *prefix);
// Whether `word` matches one of the shell patterns, which are separated by spaces.
bool matches(const char *word, const char *patterns);
// Whether any of the words does.
bool words_match(const struct words *words, const char *patterns);
// A symbol's name as C++ spells it.
const char *readable_name(const char *symbol);

// Prints "offramp-cc: error: ..." and returns false. Every function here that returns false or NULL
// has said why.
__attribute__((format(printf, 1, 2))) bool report_error(const char *pattern, ...);
__attribute__((format(printf, 1, 2))) void report_warning(const char *pattern, ...);

enum family { FAMILY_HOST = 1, FAMILY_NVIDIA = 2, FAMILY_AMD = 4 };

struct target {
  const char *arch; // as in --arch
  enum family family;
};

enum math_library { MATH_ANY, MATH_LIBCLC, MATH_VENDOR };

// One run of offramp-cc, as seen by the target being compiled.
struct compilation {
  struct target target;
  struct words sources;
  struct words options;          // the user's clang options that apply to this target
  struct words portable_options; // of those, all but the ones that only a CPU can take
  struct words link_options;     // -l, -L and -Wl, for the host
  const char *output;
  char optimization; // what follows the last -O: '0' to '3', 's' or 'z'; '2' by default
  bool debug_info, fast_math, verbose;
  const char *sanitizers; // the lists of every -fsanitize=, joined by commas, or NULL

  const char *dependency_file;   // or NULL
  struct words dependency_flags; // -MD and the like

  enum math_library math_library;
  const char *cuda_path, *libclc_path, *rocm_device_lib_path; // or NULL
  bool no_cuda_toolkit;
};

// The path of one of LLVM's programs, such as "clang".
const char *llvm_tool(const char *name);
// The path of a file or folder that is installed with the compiler, under share/offramp.
const char *resource(const char *name);
// A new path that ends in `name`, in a folder that is removed at exit.
const char *scratch_file(const char *name);

// Runs a program, with no shell, and tells whether it succeeded.
bool run_tool(const struct compilation *compilation, const struct words *command);
// Likewise, but it hands over what the program wrote to stderr and leaves the reporting to the
// caller.
bool try_tool(const struct compilation *compilation, const struct words *command,
              const char **out_messages);

// Between these two, all that this program and its tools write to stderr is collected instead.
void hold_messages(void);
const char *take_messages(void);

// The bytes are followed by a zero. `out_size` may be NULL.
const char *read_file(const char *path, size_t *out_size);
bool write_file(const char *path, const char *mode, const void *bytes, size_t size);

static inline const char *name_of(LLVMValueRef value) {
  return LLVMGetValueName2(value, &(size_t){0});
}

#define FOR_FUNCTIONS(function, module)                                                            \
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                             \
       (function) = LLVMGetNextFunction(function))
#define FOR_VARIABLES(variable, module)                                                            \
  for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;                               \
       (variable) = LLVMGetNextGlobal(variable))

bool is_kernel(LLVMValueRef function);
// Whether a global variable is __gpu_local.
static inline bool is_local_variable(LLVMValueRef variable) {
  enum { LOCAL_ADDRESS_SPACE = 3 };
  return LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == LOCAL_ADDRESS_SPACE;
}

// A context whose diagnostics are printed as ours are.
LLVMContextRef create_context(void);
// Whether LLVM has reported an error in any such context.
bool llvm_reported_error(void);

// Compiles every source to bitcode and links it all into one module. clang gets -O2, then `flags`,
// then the user's options.
LLVMModuleRef compile_sources(const struct compilation *compilation, LLVMContextRef context,
                              const struct words *flags);
// These compile a file of the compiler's own with `flags` alone; the second links it into `module`.
LLVMModuleRef compile_source(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const struct words *flags);
bool link_source(const struct compilation *compilation, LLVMModuleRef module, const char *source,
                 const struct words *flags);
// compile_sources ends with this.
bool apply_common_rules(const struct compilation *compilation, LLVMModuleRef module);
bool write_bitcode(LLVMModuleRef module, const char *path);
