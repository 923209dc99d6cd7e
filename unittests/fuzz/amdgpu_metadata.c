// The MessagePack note of an AMDGPU code object.
#include "formats/amdgpu_metadata.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  struct amdgpu_metadata metadata;
  if (amdgpu_metadata_parse(bytes, size, &metadata))
    return 0;
  for (size_t i = 0; i < metadata.kernel_count; i++) {
    const struct kernel_metadata *kernel = &metadata.kernels[i];
    INSIST(amdgpu_metadata_find(&metadata, kernel->name));
    INSIST(kernel->argument_size <= kernel->kernarg_size &&
           kernel->kernarg_size <= MAX_KERNARG_SIZE);
    for (size_t j = 0; j < HIDDEN_COUNT; j++)
      INSIST((uint64_t)kernel->hidden[j].offset + kernel->hidden[j].size <= kernel->kernarg_size);
  }
  amdgpu_metadata_free(&metadata);
  return 0;
}
