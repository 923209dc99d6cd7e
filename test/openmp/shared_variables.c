// A program and its libraries have one device copy of a declare-target variable or function.
// RUN: %{omp-cc} -shared -fPIC -DVARIABLES %s -o %t-variables.so
// RUN: %{omp-cc} -shared -fPIC -DFUNCTIONS %s %t-variables.so -o %t-functions.so
// RUN: %{omp-cc} %s %t-functions.so %t-variables.so -o %t
// RUN: %{run} %t 2>&1 | count 0

// RUN: %{omp-cc} -DDEFINES_TOO %s %t-functions.so %t-variables.so -o %t-twice
// RUN: not --crash %{run} %t-twice 2>&1 | FileCheck %s
// CHECK: error: device 0 cannot have one copy of the declare-target variable 'counter'
// CHECK-NEXT: More than one executable or library defines it
#include "check.h"

extern int counter;
int add_ten(void), read_linked(void);
__attribute__((weak)) const int constant = 3;
__attribute__((weak)) int linked = 20;
#pragma omp declare target enter(counter, add_ten)

#if defined VARIABLES || defined DEFINES_TOO
int counter = 5;
#endif

#ifndef FUNCTIONS
#pragma omp declare target enter(constant) link(linked)
#endif

#ifdef VARIABLES
int read_linked(void) {
  int value;
#pragma omp target map(from : value) map(linked)
  value = linked + constant;
  return value;
}
#elif defined FUNCTIONS
int add_ten(void) { return counter += 10; }
#else
int main(void) {
  require_offramp();
  int seen = 0;
#pragma omp target map(from : seen)
  {
    counter++;
    seen = add_ten();
  }
  EXPECT(seen == 16 && counter == 5 && device_int(&counter) == 16);

#pragma omp target data map(to : linked)
  {
#pragma omp target map(linked)
    linked += constant;
    EXPECT(read_linked() == 26 && linked == 20);
  }
}
#endif
