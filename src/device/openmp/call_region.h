// Calls the function of a parallel region, which has a parameter for each variable that it uses.
// The call must have exactly its type, or it would not be inlined.
#pragma once

#include "runtime.h"

// ONES_n(X, i) is X(i) to X(i + n - 1), and EIGHTS_n(X) is X(0) to X(8n - 1).
#define ONES_0(X, i)
#define ONES_1(X, i) X(i)
#define ONES_2(X, i) ONES_1(X, i) X((i) + 1)
#define ONES_3(X, i) ONES_2(X, i) X((i) + 2)
#define ONES_4(X, i) ONES_3(X, i) X((i) + 3)
#define ONES_5(X, i) ONES_4(X, i) X((i) + 4)
#define ONES_6(X, i) ONES_5(X, i) X((i) + 5)
#define ONES_7(X, i) ONES_6(X, i) X((i) + 6)
#define ONES_8(X, i) ONES_7(X, i) X((i) + 7)
#define EIGHTS_0(X)
#define EIGHTS_1(X) ONES_8(X, 0)
#define EIGHTS_2(X) EIGHTS_1(X) ONES_8(X, 8)
#define EIGHTS_3(X) EIGHTS_2(X) ONES_8(X, 16)
#define EIGHTS_4(X) EIGHTS_3(X) ONES_8(X, 24)
#define EIGHTS_5(X) EIGHTS_4(X) ONES_8(X, 32)
#define EIGHTS_6(X) EIGHTS_5(X) ONES_8(X, 40)
#define EIGHTS_7(X) EIGHTS_6(X) ONES_8(X, 48)
#define EIGHTS_8(X) EIGHTS_7(X) ONES_8(X, 56)

#define TYPE(i) , void *
#define VALUE(i) , arguments[i]
#define LIST(X, eights, ones) EIGHTS_##eights(X) ONES_##ones(X, 8 * (eights))
#define CALL(eights, ones)                                                                         \
  ((void (*)(int32_t *, int32_t *LIST(TYPE, eights, ones)))function)(                              \
      &gtid, &zero LIST(VALUE, eights, ones))

// Unoptimised code keeps all the cases, and in one function their frame would take 17 KB of stack.
#define OUT_OF_LINE(eights, ones)                                                                  \
  __attribute__((noinline)) static void call_##eights##_##ones(                                    \
      void *function, int32_t gtid, [[maybe_unused]] void **arguments) {                           \
    int32_t zero = 0;                                                                              \
    CALL(eights, ones);                                                                            \
  }
#define CASE(eights, ones)                                                                         \
  case 8 * (eights) + (ones):                                                                      \
    if (__builtin_constant_p(count))                                                               \
      CALL(eights, ones);                                                                          \
    else                                                                                           \
      call_##eights##_##ones(function, gtid, arguments);                                           \
    break;
// clang-format off
#define EIGHT_COUNTS(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define ALL_COUNTS(X)                                                                              \
  EIGHT_COUNTS(X, 0) EIGHT_COUNTS(X, 1) EIGHT_COUNTS(X, 2) EIGHT_COUNTS(X, 3) EIGHT_COUNTS(X, 4)   \
  EIGHT_COUNTS(X, 5) EIGHT_COUNTS(X, 6) EIGHT_COUNTS(X, 7) X(8, 0)

ALL_COUNTS(OUT_OF_LINE)

INLINE static inline void call_region(void *function, int32_t gtid, void **arguments, size_t count) {
  int32_t zero = 0;
  switch (count) {
    ALL_COUNTS(CASE)
  default:
    __builtin_unreachable();
  }
}
// clang-format on
