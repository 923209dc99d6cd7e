// What the host's programs are made of: libraries, kernels, and the stacks that kernels run on.
#pragma once

#include "formats/elf_image.h"
#include "formats/host_image.h"
#include "host.h"

// What a kernel's entry takes from the stack before its dynamic local memory. All zero if the entry
// has no such memory, or if its frame is not known.
struct entry_frame {
  size_t size, alignment;
};

struct plugin_kernel {
  struct plugin_kernel *next;
  void *function; // a host_kernel_entry, unless it is plain
  bool is_plain, is_checked;
  bool is_sanitized;       // AddressSanitizer guards its memory
  struct library *library; // NULL if that has no destructors to keep from a running kernel
  struct entry_frame frame;
  struct host_kernel_info info;
  char name[];
};

//===-- library.c ---------------------------------------------------------------------------===//

struct library {
  char *base;     // where it lies; NULL until it has loaded
  void *handle;   // the dynamic loader's, or NULL once it is detached
  int descriptor; // of its file, or -1 if that was closed

  // See detach.c.
  size_t detached_size;
  void *dependencies[8]; // the loader's handles
  size_t dependency_count;

  // See destructors.c.
  struct list link;
  size_t finalizers; // the offset of an array of functions
  size_t finalizer_count;
  bool registers_destructors;
  atomic_int kernels_running; // negative once its destructors have run at exit
};

enum library_kind {
  LIBRARY_PLAIN,
  LIBRARY_OF_KERNELS, // from offramp-cc
  LIBRARY_FOR_TOOLS,  // the same, but debuggers, sanitizers and profilers should be able to read it
};

// Loads a shared object from memory, apart from any other load of it. `library` starts as zero.
ol_result_t library_open(const struct elf_image *elf, enum library_kind kind,
                         struct library *library);
void *library_address(const struct library *library, const struct elf_symbol *symbol);
void library_close(struct library *library);

//===-- detach.c ----------------------------------------------------------------------------===//

// For a library of kernels that has just loaded. Returns false if it must stay as it is.
bool library_detach(const struct elf_image *elf, struct library *library);
void library_free_detached(struct library *library);

//===-- destructors.c -----------------------------------------------------------------------===//

// Edits the copy of an image that will be loaded, so that only these functions run its destructors.
void destructors_take_over(const struct elf_image *elf, char *copy, struct library *library);
// The library has loaded.
void destructors_keep(struct library *library);
// It is about to be unloaded.
void destructors_run(struct library *library);

//===-- local_margin.c ----------------------------------------------------------------------===//

struct entry_frame entry_frame_read(const void *entry, size_t size);

// Where a launch's dynamic local memory lies on its stack.
struct local_plan {
  size_t amount;       // that the kernel is told to take
  size_t stack;        // the size of the whole
  size_t margin_depth; // how far below the top the margin starts; 0 if that is not known
};

// `stack` is what the kernel needs apart from its `dynamic` bytes.
struct local_plan local_plan_make(struct entry_frame frame, size_t stack, size_t dynamic);
void local_margin_lay(char *margin);
bool local_margin_is_intact(const char *margin);

//===-- stack.c -----------------------------------------------------------------------------===//

// What a borrowed stack should have for recursion and the C library: as much as a new thread's.
size_t stack_headroom(void);
// Lends `size` bytes that have guard pages on both sides. `out_top` is aligned to a page.
ol_result_t stack_borrow(size_t size, char **out_top);
void stack_return(char *top);
// Calls a kernel's entry, whose frame is the first on that stack.
uint32_t stack_call_entry(const void *arguments, struct host_launch *launch,
                          host_kernel_entry *entry, char *top);

// Calls `run` with `size` bytes of stack beyond what ordinary code needs, on another stack if the
// thread's own is too small.
ol_result_t run_with_stack(size_t size, ol_result_t (*run)(const void *), const void *argument);
// Gives back the other stacks that are not in use.
void free_spare_stacks(void);
