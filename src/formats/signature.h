// The parameters of kernels. Every source of them is first put into one text form, which is also
// what offramp-cc stores in the `signatures` label of an image:
//
//   NAME                               a line for each kernel, and after it
//   <tab>OFFSET SIZE KIND [NAME]       one for each of its parameters
//
// KIND is an ol_kernel_parameter_kind_t; one that a reader does not know counts as unknown. A
// parameter's line may go on with words, each after a further tab, and a reader ignores those that
// it does not know. The checking mode uses these:
//
//   read-only       The kernel never writes through that pointer.
//   pointers=A,B    The struct has pointers at these offsets, in ascending order, and the kernel
//                   uses them.
//   quiet=N         On the first parameter, of the whole kernel: it cannot signal the host or wait
//                   for it, and it writes global memory only in aligned units of N bytes, up to 8.
#pragma once

#include "base/error.h"

#include <stdio.h>

struct kernel_parameter {
  uint32_t offset, size;
  ol_kernel_parameter_kind_t kind;
  const char *name; // empty if it is not known
  bool is_read_only;
  uint32_t quiet_unit;  // or 0
  const char *pointers; // or NULL
};

struct signature {
  const char *kernel;
  struct kernel_parameter *parameters;
  size_t count;
  size_t size; // up to the end of the last parameter that has any bytes
};

// All zero is an empty set.
struct signatures {
  char *text;
  struct signature *kernels; // by name
  struct kernel_parameter *parameters;
  size_t count;
};

// The names need not end in a NUL. Returns false, and writes nothing, for one that no line can
// hold.
bool signature_write_kernel(FILE *out, const char *name, size_t length);
void signature_write_parameter(FILE *out, struct kernel_parameter parameter, size_t name_length);

// Takes over `text`, which is from malloc. The caller frees the set, whatever the result.
ol_result_t signatures_parse(char *text, struct signatures *out_signatures);
void signatures_free(struct signatures *signatures);
// NULL if the set says nothing of that kernel.
const struct signature *signatures_find(const struct signatures *signatures, const char *kernel);

// signature_image.c. Reads an image's label, or else what its own format says, which may be
// nothing.
struct image;
ol_result_t signatures_read(const struct image *image, struct signatures *out_signatures);
