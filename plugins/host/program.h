// What the host's programs are made of: libraries, kernels, and the stacks that kernels run on.
#pragma once

#include "host.h"
#include "support/host_image.h"

struct plugin_kernel {
  struct plugin_kernel *next;
  void *function; // a host_kernel_entry, unless it is plain
  bool is_plain;
  struct host_kernel_info info;
  char name[];
};

//===-- library.c ---------------------------------------------------------------------------===//

struct library {
  void *handle;
  int descriptor; // of its file, or -1 if that was closed
};

// Loads a shared object from memory, apart from any other load of it. `is_for_tools` asks that
// debuggers, sanitizers and profilers can read it later.
ol_result_t library_open(const struct image *image, bool is_for_tools, struct library *out_library);
void library_close(const struct library *library);

//===-- stack.c -----------------------------------------------------------------------------===//

// Calls `run` with `size` bytes of stack beyond what ordinary code needs, on another stack if the
// thread's own is too small.
ol_result_t run_with_stack(size_t size, ol_result_t (*run)(const void *), const void *argument);
// Gives back the other stacks that are not in use.
void free_spare_stacks(void);
