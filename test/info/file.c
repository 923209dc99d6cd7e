// A kernel file's images are listed, also those that no device here can run.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: offramp-cc --arch=x86-64-v2,sm_75,gfx90a:xnack- %s -o 'two kernels.bin'
// RUN: offramp-info 'two kernels.bin' | FileCheck --match-full-lines %s
// CHECK:      File: two kernels.bin
// CHECK-NEXT: Runs on: host:0
// CHECK:      Image 0: host image, {{[0-9.]+}} KiB
// CHECK-NEXT:   Target: x86-64-v2
// CHECK-NEXT:   Kernels: first, second
// CHECK-NEXT:   Runs on: host:0
// CHECK:      Image {{[12]}}: PTX, {{.*}}B
// CHECK-NEXT:   Target: sm_75
// CHECK-NEXT:   Kernels: first, second
// CHECK-NEXT:   Runs on: none
// CHECK:      Image {{[23]}}: AMDGPU code object, {{.*}}B
// CHECK-NEXT:   Target: gfx90a:xnack-
// CHECK-NEXT:   Kernels: first, second
// CHECK-NEXT:   Runs on: none

// RUN: cat 'two kernels.bin' | offramp-info --json /dev/stdin | FileCheck --check-prefix=JSON %s
// JSON:      "file": {
// JSON:        "format": "PTX",
// JSON:        "kernels": [
// JSON-NEXT:     "first",

// A bare image tells its own target, and none of its code is run.
// RUN: clang --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -nostdlib -ffreestanding %s -o bare
// RUN: offramp-info bare | FileCheck --check-prefix=BARE %s
// BARE:      Runs on: none
// BARE:      Target: gfx1100{{$}}
// BARE-NEXT: Kernels: first, second
// RUN: echo 'void plain(void) {}' > plain.c
// RUN: echo '__attribute__((constructor)) static void c(void) { __builtin_trap(); }' >> plain.c
// RUN: clang -shared plain.c -o plain.so
// RUN: offramp-info plain.so | FileCheck --check-prefix=PLAIN %s
// PLAIN: Image 0: shared object
// PLAIN: Kernels: plain{{$}}

// A damaged image is named, and the others are still listed.
// RUN: head -c 1000 bare > cut
// RUN: llvm-offload-binary -o mixed --image=file=cut,triple=amdgcn-amd-amdhsa,arch=gfx1100 \
// RUN:   --image=file=plain.so,triple=x86_64-unknown-linux-gnu
// RUN: not offramp-info mixed | FileCheck --check-prefixes=MIXED %s
// MIXED: Problem: the ELF file is cut short
// MIXED: Kernels: plain

// RUN: head -c 1000 'two kernels.bin' > short && touch empty
// RUN: for f in missing . empty short cut %s; do not offramp-info "$f" 2>&1 || exit; done \
// RUN:   | FileCheck --check-prefix=BAD %s
// BAD:      offramp-info: missing: No such file or directory
// BAD-NEXT: offramp-info: .: Is a directory
// BAD-NEXT: offramp-info: empty: the file is empty
// BAD-NEXT: offramp-info: short: the file is cut short
// BAD-NEXT: offramp-info: cut: the ELF file is cut short
// BAD-NEXT: file.c: it is no ELF file, PTX or fatbin
// BAD-NOT:  {{.}}
#include <gpuintrin.h>

__gpu_kernel void second(int *value) { *value = 2; }
__gpu_kernel void first(int *value) { *value = 1; }

int *volatile address;
__attribute__((destructor)) static void finish(void) { address = 0; }
