// Each image for a GPU is linked alone, so only a `link` variable can be one across libraries.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} -shared -fPIC -DVARIABLES %S/shared_variables.c -o %t-variables.so
// RUN: %{omp-amd} %s %t-variables.so -o %t
// RUN: %{run} amdgpu-sim %t
// RUN: %{omp-amd} -DDEFINES_TOO %s %t-variables.so -o %t-twice
// RUN: not --crash %{run} amdgpu-sim %t-twice 2>&1 | FileCheck %s
// CHECK: error: device 0 cannot have one copy of the declare-target variable 'counter'
// RUN: not %{omp-amd} -DUSES %s %t-variables.so -o %t-uses 2>&1 | FileCheck %s --check-prefix USES
// USES: undefined symbol: counter
// USES: error: a GPU's image is linked alone
#include "check.h"

int read_linked(void);
int linked = 20;
#pragma omp declare target link(linked)

#ifdef DEFINES_TOO
int counter = 5;
#pragma omp declare target enter(counter)
#endif

#ifdef USES
extern int counter;
#pragma omp declare target enter(counter)
void count(void) {
#pragma omp target
  counter++;
}
#endif

int main(void) {
  require_offramp();
#pragma omp target data map(to : linked)
  {
#pragma omp target map(linked)
    linked++;
    EXPECT(read_linked() == 24 && linked == 20);
  }
}
