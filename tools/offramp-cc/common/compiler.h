// What the parts of offramp-cc share: the parsed command line, tools, scratch files and messages.
// Strings and lists last until the program exits, and running out of memory ends it.
#pragma once

#include "base/macros.h"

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
// Returns `array` or a larger copy, with room for one more element and a zero one after it.
void *make_room(void *array, size_t count, size_t *capacity, size_t element_size);
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern, ...);
bool starts_with(const char *text, const char *prefix);
// 3 if the text starts with UTF-8's, and else 0.
size_t byte_order_mark_size(const char *text, size_t size);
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

// The patterns for the names of CUDA sources.
#define CUDA_SOURCES "*.cu *.cuh"

// LLVM's option. openmp/opaque_variables.c tells what that optimiser gets wrong.
#define NO_OPENMP_OPTIMISER "-openmp-opt-disable"

enum family { FAMILY_HOST = 1, FAMILY_NVIDIA = 2, FAMILY_AMD = 4 };

struct target {
  const char *arch; // as in --arch
  enum family family;
};

enum math_library { MATH_ANY, MATH_LIBCLC, MATH_VENDOR };

// What --emit-header gathers from the sources.
struct launch_header {
  const char *path;
  struct words kernels, names, lines, functions;
};

// One run of offramp-cc, as seen by the target being compiled.
struct compilation {
  struct target target;
  struct words sources;
  struct words options;      // the user's clang options that apply to this target
  struct words link_options; // -l, -L and -Wl, for the host
  const char *output;
  char optimization; // what follows the last -O: '0' to '3', 's' or 'z'; '2' by default
  bool debug_info, fast_math, verbose;
  bool check;             // --check, which only CPUs heed
  bool explains;          // what is slow in each kernel on the CPU
  unsigned lanes;         // of a warp on the CPU
  const char *sanitizers; // the lists of every -fsanitize=, joined by commas, or NULL

  struct launch_header *header; // or NULL
  const char **out_signatures;  // gets the text of formats/signature.h, unless it is NULL

  const char *dependency_file;   // or NULL
  struct words dependency_flags; // -MD and the like

  enum math_library math_library;
  const char *cuda_path, *libclc_path, *rocm_device_lib_path; // or NULL
  bool no_cuda_toolkit;

  // For work on the host compiler.
  const char *print_after; // patterns for the names of steps, or NULL
  const char *run_step;    // the name of one, or NULL
  bool verify_each;
};

// The path of one of LLVM's programs, such as "clang".
const char *llvm_tool(const char *name);
// The path of one of Offramp's programs.
const char *own_tool(const char *name);
// The path of a file or folder that is installed with the compiler, under share/offramp.
const char *resource(const char *name);
// A new path that ends in `name`, in a folder that is removed at exit.
const char *scratch_file(const char *name);

// Runs a program, with no shell, and tells whether it succeeded.
bool run_tool(const struct compilation *compilation, const struct words *command);
// Likewise, but it reports nothing, and hands over what the program wrote to stderr.
bool try_tool(const struct compilation *compilation, const struct words *command,
              const char **out_messages);
// The same with stdout too, where lld prints its remarks.
bool try_linker(const struct compilation *compilation, const struct words *command,
                const char **out_messages);

// Likewise for what it writes to standard output. NULL if it fails.
const char *ask_tool(const struct compilation *compilation, const struct words *command);

// inputs.c. The first two note a file that the result depends on; `mode` is that of access().
void note_input(const char *path);
bool input_exists(const char *path, int mode);
// Their paths, each with a NUL after it.
const char *list_inputs(size_t *out_size);

// The first of the paths that exists, or NULL.
const char *first_existing(const struct words *paths);
// Whether this is the name "-", as an output.
static inline bool is_standard_output(const char *path) { return matches(path, "-"); }
// The bytes are followed by a zero. `out_size` may be NULL.
const char *read_file(const char *path, size_t *out_size);
bool write_file(const char *path, const char *mode, const void *bytes, size_t size);
// Replaces `path` in one step, so that a failure leaves what was there. It may be "-".
bool replace_file(const char *path, const void *bytes, size_t size);
// Copies standard input to a scratch file whose path ends in `name`, after `preamble`.
const char *save_standard_input(const char *name, const char *preamble);
