// Calls the function of a parallel region, which has a parameter for each variable that it uses.
// The call must have exactly its type, or it would not be inlined.
#pragma once

#include "runtime.h"

enum { MAX_ARGUMENTS = 64 };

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
#define CASE(eights, ones)                                                                         \
  case 8 * (eights) + (ones):                                                                      \
    ((void (*)(int32_t *, int32_t *LIST(TYPE, eights, ones)))function)(                            \
        &gtid, &zero LIST(VALUE, eights, ones));                                                   \
    break;
// clang-format off
#define CASES(n) CASE(n, 0) CASE(n, 1) CASE(n, 2) CASE(n, 3) CASE(n, 4) CASE(n, 5) CASE(n, 6) CASE(n, 7)

INLINE static inline void call_region(void *function, int32_t gtid, void **arguments, size_t count) {
  int32_t zero = 0;
  switch (count) {
    CASES(0) CASES(1) CASES(2) CASES(3) CASES(4) CASES(5) CASES(6) CASES(7) CASE(8, 0)
  default:
    __builtin_unreachable();
  }
}
// clang-format on
