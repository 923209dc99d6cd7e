// A report needs no lock of the dynamic loader. A library's constructor holds that, and may itself
// be waiting for the runtime.
// RUN: %client -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: %client -rdynamic %s -o %t
// RUN: offramp-cc --arch=host %S/Inputs/plain_kernels.c -o %t.bin
// RUN: env OFFRAMP_CHECK=1 timeout 60 %t %t.bin wrong %t.so 2>&1 | FileCheck %s
// CHECK: offramp: freed: while-loading.c.tmp+0x{{[0-9a-f]+}} frees what was freed already
// CHECK-NEXT: fails: freed
#include "Inputs/cases.h"

#include <dlfcn.h>
#include <pthread.h>

void *free_twice(void *unused);

#ifdef LIBRARY
__attribute__((constructor)) static void load(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, free_twice, NULL) == 0)
    pthread_join(thread, NULL);
}
#else
static void *block;

void *free_twice(void *unused) {
  MUST(olMemFree(block));
  show(olMemFree(block));
  return NULL;
}

int main(int count, char **arguments) {
  start(arguments);
  block = allocate(OL_ALLOC_TYPE_DEVICE, 4);
  return !dlopen(arguments[3], RTLD_NOW);
}
#endif
