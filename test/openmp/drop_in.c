// A program linked against LLVM's library switches through LD_LIBRARY_PATH, and only then passes.
// REQUIRES: llvm-libomptarget
// RUN: clang %{omp-flags} -g0 -fopenmp-targets=x86_64-pc-linux-gnu %s -o %t
// RUN: %{run} LD_LIBRARY_PATH=%{drop-in} %t 2>&1 | count 0
// RUN: not %t 2>&1 | FileCheck --check-prefix=LLVM %s
// LLVM: not true: runs_on_offramp

// A program linked against ours needs it by its own name, and so never gets LLVM's.
// RUN: clang %{omp-flags} -fopenmp-targets=x86_64-pc-linux-gnu %s -L %{drop-in} -o %t-ours
// RUN: llvm-readelf --needed-libs %t-ours > %t.needed
// RUN: grep libofframp-omptarget.so.0 %t.needed && not grep libomptarget %t.needed
// RUN: test %{drop-in}/libomptarget.so.23.1 -ef %{drop-in}/libomptarget.so.22.1

// Without -g, an error says how to get names.
// RUN: not --crash %{run} LD_LIBRARY_PATH=%{drop-in} %t fail 2>&1 \
// RUN:   | FileCheck --check-prefix=HINT %s
// HINT: offramp: error: a list item, 4 bytes at {{.*}} is not present
// HINT: Compile with -g to see names and source lines here.

// Of LLVM's exports, just those that docs/openmp.md lists as not offered are missing.
// RUN: llvm-nm -Dj --defined-only %{llvm-lib}/libomptarget.so.22.1 | grep -v ^_Z | sort > %t.llvm
// RUN: llvm-nm -Dj --defined-only %{drop-in}/libomptarget.so.22.1 | sort > %t.ours
// RUN: comm -23 %t.llvm %t.ours | sed 's/@@VERS1.0$//' | sort > %t.missing
// RUN: sed -n '/^## Not offered/,$p' %{source}/docs/openmp.md | grep '^|' | grep -o '`[^`]*`' \
// RUN:   | tr -d '`' | sort | diff - %t.missing
#include "check.h"

int main(int argc, char **argv) {
  (void)argv;
  require_offramp();
  int value = 1;
#pragma omp target map(to : value)
  value++;
  EXPECT(value == 1);
  if (argc > 1) {
#pragma omp target update to(present : value)
  }
}
