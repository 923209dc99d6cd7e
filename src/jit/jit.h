// Compiling at run time: offramp-cc as a child process, behind a cache. Any thread may call this.
#pragma once

#include "base/error.h"

// Bytes from malloc, with a NUL after them. All zero is empty.
struct text {
  char *bytes;
  size_t size;
};

struct jit_result {
  struct text file; // a kernel file
  struct text log;  // what the compiler said, also if it failed
};

// `request` has been checked, and has its `SourceSize`. The caller frees both texts in any case.
ol_result_t jit_compile(const ol_compile_desc_t *request, const char *arch,
                        struct jit_result *out_result);
