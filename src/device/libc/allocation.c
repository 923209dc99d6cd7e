// What stands on malloc and free: calloc, and C++'s new and delete under their mangled names.
#include <stdlib.h>

void *calloc(size_t count, size_t each) {
  size_t size;
  void *block = __builtin_mul_overflow(count, each, &size) ? NULL : malloc(size);
  return block ? __builtin_memset(block, 0, size) : NULL;
}

#ifndef FOR_OPENMP // where clang's headers define the rest
void *_ZnwmRKSt9nothrow_t(size_t size, const void *) { return malloc(size ? size : 1); }
void *_ZnamRKSt9nothrow_t(size_t size, const void *) { return _ZnwmRKSt9nothrow_t(size, NULL); }

// It can neither throw nor return null.
void *_Znwm(size_t size) {
  void *block = _ZnwmRKSt9nothrow_t(size, NULL);
  if (!block)
    __builtin_trap();
  return block;
}
void *_Znam(size_t size) { return _Znwm(size); }

void _ZdlPv(void *block) { free(block); }
void _ZdaPv(void *block) { free(block); }
void _ZdlPvm(void *block, size_t) { free(block); }
void _ZdaPvm(void *block, size_t) { free(block); }
#endif
