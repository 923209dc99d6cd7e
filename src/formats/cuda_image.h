// What is in a cubin, in PTX or in a fatbin. The driver takes an image with no size, so these also
// check that all of it is there. They read nothing outside it, and need no driver.
#pragma once

#include "base/error.h"
#include "formats/container.h"

#include <stdio.h>

// Such as sm_90a. The suffix is 'a' for that GPU alone, 'f' for its family, or 0.
struct cuda_target {
  unsigned architecture;
  char suffix;
};

// A cubin or PTX.
struct cuda_code {
  const char *bytes; // NULL if it is compressed
  size_t size;
  bool is_ptx;
  struct cuda_target target;
  unsigned release; // of the toolkit that made a cubin: 12 for CUDA 12.8, or 0 if it is not known
};

// A kernel or a variable that is visible from outside. The name need not end in a NUL.
struct cuda_symbol {
  const char *name;
  size_t length;
  ol_symbol_kind_t kind;
  size_t argument_size;                // of a kernel, up to the end of its last parameter
  ol_dimensions_t required_group_size; // of a kernel with .reqntid, and else all 0
  size_t attributes;                   // the section that has those of a cubin's kernel, or 0
};

#define CUDA_SIZE_UNKNOWN SIZE_MAX

struct cuda_choice {
  struct cuda_code code;
  const void *image; // what to give the driver, so that it loads that code
};

typedef void cuda_symbol_visitor(struct cuda_symbol symbol, void *argument);
typedef void cuda_code_visitor(const struct cuda_code *code, void *argument);

// Visits each cubin and PTX of an image. An INVALID_BINARY says what is wrong with it; some may
// have been visited by then.
ol_result_t cuda_image_visit(const void *bytes, size_t size, cuda_code_visitor *visit,
                             void *argument);
// Finds the image's best code for a GPU and for a driver of a `release` such as 12, or gives an
// INVALID_BINARY that says why there is none.
ol_result_t cuda_image_choose(const void *bytes, size_t size, unsigned architecture,
                              unsigned release, struct cuda_choice *out_choice);
// Higher is better.
unsigned cuda_code_rank(const struct cuda_code *code);
// Visits the symbols of code that is not compressed, in the order of their file.
ol_result_t cuda_code_visit(const struct cuda_code *code, cuda_symbol_visitor *visit,
                            void *argument);

// Writes the signatures of its kernels, in the form of signature.h.
ol_result_t cuda_code_write_signatures(const struct cuda_code *code, FILE *out);

// Whether an image starts as one of these does.
bool cuda_is_fatbin(const char *bytes, size_t size);
bool cuda_is_ptx(const char *bytes, size_t size);
// Returns NULL, or what is wrong with the text. `visit` may be NULL.
const char *cuda_ptx_scan(const char *bytes, size_t size, struct cuda_target *out_target,
                          cuda_symbol_visitor *visit, void *argument);
// `symbol` is from a scan of text that ends at `end`.
void cuda_ptx_write_signature(struct cuda_symbol symbol, const char *end, FILE *out);
