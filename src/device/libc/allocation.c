// What stands on malloc and free: calloc, and C++'s new and delete under their mangled names.
#include <stdlib.h>

void *calloc(size_t count, size_t each) {
  size_t size;
  void *block = __builtin_mul_overflow(count, each, &size) ? NULL : malloc(size);
  return block ? __builtin_memset(block, 0, size) : NULL;
}

// For a type that needs more alignment than malloc gives. The word before it has the block.
void *_ZnwmSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment, const void *) {
  size_t padded;
  void **block = __builtin_add_overflow(size, alignment, &padded) ? NULL : malloc(padded);
  if (!block)
    return NULL;
  void **object = __builtin_align_up(block + 1, alignment);
  object[-1] = block;
  return object;
}
void *_ZnamSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment, const void *) {
  return _ZnwmSt11align_val_tRKSt9nothrow_t(size, alignment, NULL);
}

// A plain `new` can neither throw nor return null.
static void *or_trap(void *block) {
  if (!block)
    __builtin_trap();
  return block;
}

void *_ZnwmSt11align_val_t(size_t size, size_t alignment) {
  return or_trap(_ZnwmSt11align_val_tRKSt9nothrow_t(size, alignment, NULL));
}
void *_ZnamSt11align_val_t(size_t size, size_t alignment) {
  return _ZnwmSt11align_val_t(size, alignment);
}

void _ZdlPvSt11align_val_t(void **object, size_t) { free(object ? object[-1] : NULL); }
void _ZdaPvSt11align_val_t(void **object, size_t) { _ZdlPvSt11align_val_t(object, 0); }
void _ZdlPvmSt11align_val_t(void **object, size_t, size_t) { _ZdlPvSt11align_val_t(object, 0); }
void _ZdaPvmSt11align_val_t(void **object, size_t, size_t) { _ZdlPvSt11align_val_t(object, 0); }

#ifdef FOR_OPENMP
// clang's headers define the rest, and offramp-cc makes their `new (std::nothrow)` call this.
void *__offramp_omp_new_or_null(size_t size) { return malloc(size ? size : 1); }
#else
void *_ZnwmRKSt9nothrow_t(size_t size, const void *) { return malloc(size ? size : 1); }
void *_ZnamRKSt9nothrow_t(size_t size, const void *) { return _ZnwmRKSt9nothrow_t(size, NULL); }
void *_Znwm(size_t size) { return or_trap(_ZnwmRKSt9nothrow_t(size, NULL)); }
void *_Znam(size_t size) { return _Znwm(size); }

void _ZdlPv(void *block) { free(block); }
void _ZdaPv(void *block) { free(block); }
void _ZdlPvm(void *block, size_t) { free(block); }
void _ZdaPvm(void *block, size_t) { free(block); }
#endif
