// The best image is loaded, and a refusal says how to build one that would do.
// RUN: rm -rf %t && mkdir %t && cd %t && %client %s -o load
// DEFINE: %{compile} = clang --target=amdgcn-amd-amdhsa -ffreestanding -nogpulib -O2 %S/Inputs/kernels.c
// DEFINE: %{compile5} = %{compile} -mcode-object-version=5
// RUN: %{compile5} -mcpu=gfx90a -DMARK=1 -o any
// RUN: %{compile5} -mcpu=gfx90a:xnack- -DMARK=2 -o exact
// RUN: %{compile5} -mcpu=gfx90a:xnack+ -DMARK=3 -o other-xnack
// RUN: %{compile5} -mcpu=gfx90a -c -o unlinked
// RUN: %{compile} -mcpu=gfx9-generic -o generic
// RUN: %{compile} -mcpu=gfx90a -mcode-object-version=4 -DMARK=4 -o version-4
// RUN: %{compile} -mcpu=gfx90a -mcode-object-version=6 -DMARK=6 -o version-6
// RUN: head -c 2000 any > cut
// DEFINE: %{image} = --image=triple=amdgcn-amd-amdhsa,file
// RUN: llvm-offload-binary -o all %{image}=any %{image}=exact %{image}=other-xnack
// RUN: llvm-offload-binary -o versions %{image}=version-6 %{image}=any
// DEFINE: %{files} = any all versions version-4 version-6 other-xnack generic unlinked cut load
// RUN: amdgpu-sim ./load %{files} | FileCheck %s --match-full-lines

// CHECK: any: 1
// CHECK-NEXT: all: 2
// CHECK-NEXT: versions: 1
// CHECK-NEXT: version-4: 4
// Debian's ROCr is too old for it, and a newer one runs it.
// CHECK-NEXT: version-6: {{6|ROCr refused a code object of version 6 .* offramp-cc -mcode-object-version=5}}
// CHECK-NEXT: other-xnack: the code object is for gfx90a:xnack+, but the GPU is gfx90a:{{.*}}:xnack-; build it with offramp-cc --arch=gfx90a
// CHECK-NEXT: generic: the code object is for gfx9-generic, but the GPU is gfx90a{{.*}}
// CHECK-NEXT: unlinked: the code object has not been linked
// CHECK-NEXT: cut: not an AMDGPU code object: the ELF file is cut short or damaged
// CHECK-NEXT: load: not an AMDGPU code object: it is for another machine
#include "Inputs/client.h"

int main(int argc, char **argv) {
  start();
  uint32_t *word;
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
  for (int i = 1; i < argc; i++) {
    ol_program_handle_t program;
    ol_result_t result = load(gpus[0], argv[i], &program);
    if (result) {
      printf("%s: %s\n", argv[i], result->Details);
      continue;
    }
    MUST(launch(NULL, gpus[0], program, "mark", word));
    printf("%s: %u\n", argv[i], *word);
  }
  MUST(olShutDown());
}
