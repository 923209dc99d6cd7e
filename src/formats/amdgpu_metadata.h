// What a code object's MessagePack note says of its target and its kernels. The bytes are not
// trusted: every offset that comes out lies within its kernel's argument segment.
#pragma once

#include "formats/amdgpu_target.h"

#include <stdio.h>

// The hidden arguments that get a value. All others are zero.
enum hidden_argument {
  HIDDEN_BLOCK_COUNT_X,
  HIDDEN_BLOCK_COUNT_Y,
  HIDDEN_BLOCK_COUNT_Z,
  HIDDEN_GROUP_SIZE_X,
  HIDDEN_GROUP_SIZE_Y,
  HIDDEN_GROUP_SIZE_Z,
  HIDDEN_GRID_DIMS,
  HIDDEN_DYNAMIC_LDS_SIZE,
  HIDDEN_MULTIGRID_SYNC,
  HIDDEN_PRIVATE_BASE,
  HIDDEN_SHARED_BASE,
  HIDDEN_QUEUE_PTR,
  HIDDEN_COUNT,
};

enum kernel_kind { KERNEL_NORMAL, KERNEL_INIT, KERNEL_FINI };

enum { MAX_KERNARG_SIZE = 1 << 20, MAX_KERNARG_ALIGNMENT = 4096 };

struct kernel_metadata {
  char *name;
  char *symbol; // of its descriptor
  enum kernel_kind kind;
  uint32_t argument_size;                   // up to the end of the last parameter
  uint32_t kernarg_size, kernarg_alignment; // with the hidden arguments
  uint32_t group_segment_size, private_segment_size;
  uint32_t max_group_items, wavefront_size, vgpr_count;
  uint32_t required_group_size[3]; // all 0 if it runs with any
  bool uses_dynamic_stack;
  struct {
    uint32_t offset, size; // at most 8 bytes, and 0 if the kernel does without
  } hidden[HIDDEN_COUNT];
};

struct amdgpu_metadata {
  struct amdgpu_target target;
  struct kernel_metadata *kernels; // sorted by name
  size_t kernel_count;
};

// NULL if the code object has no such note.
struct elf_image;
const void *amdgpu_metadata_note(const struct elf_image *image, size_t *out_size);

// Returns NULL, `amdgpu_no_memory` or what is wrong with the note. A failure leaves nothing to
// free.
const char *amdgpu_metadata_parse(const void *note, size_t size,
                                  struct amdgpu_metadata *out_metadata);
// Likewise. Writes the kernels' signatures, in the form of signature.h.
const char *amdgpu_metadata_write_signatures(const void *note, size_t size, FILE *out);
extern const char amdgpu_no_memory[];
void amdgpu_metadata_free(struct amdgpu_metadata *metadata);
// NULL if there is none.
const struct kernel_metadata *amdgpu_metadata_find(const struct amdgpu_metadata *metadata,
                                                   const char *name);
