// How offramp-cc tells the OpenMP library the whole shape of a section in `target update`, which
// clang and flang do not pass on.
//
// It names the section's first element, and after it one more list item for each dimension,
// outermost first. Such an item is no memory: its size is the dimension's length, and its address
// is a mark plus the distance between two of its indices, in elements. A distance of 0 stands for
// rows that are reached through pointers. The section's name may follow in the same way. List items
// are passed by value, so this also holds for a construct with `nowait`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// No address of a program lies near these.
#define SECTION_DIMENSION_MARK (INT64_MIN / 2)
#define SECTION_NAME_MARK (INT64_MIN / 4)

static inline bool has_section_mark(const void *address, int64_t mark) {
  const uint64_t reach = (uint64_t)1 << 58;
  return (uintptr_t)address - (uint64_t)mark + reach < 2 * reach;
}
