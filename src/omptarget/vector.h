// An array that grows, and that stays off the heap while it is short. It must not be moved.
#pragma once

#include "omptarget/report.h"

#include <stdlib.h>

#define VECTOR(type, inline_capacity)                                                              \
  struct {                                                                                         \
    type *data;                                                                                    \
    size_t count, capacity;                                                                        \
    type first[inline_capacity];                                                                   \
  }

#define VECTOR_INIT(v) ((v).data = (v).first, (v).count = 0, (v).capacity = COUNT_OF((v).first))
#define VECTOR_FREE(v) ((v).data == (v).first ? (void)0 : free((void *)(v).data))

// Adds an element and gives its address. Earlier elements may move.
#define VECTOR_ADD(v)                                                                              \
  ((v).count == (v).capacity                                                                       \
       ? (void)((v).data = vector_grow((v).data, (v).first, &(v).capacity,                         \
                                       sizeof(v).first / COUNT_OF((v).first)))                     \
       : (void)0,                                                                                  \
   &(v).data[(v).count++])

// NOLINTNEXTLINE(bugprone-macro-parentheses): `type` starts a declaration
#define FOR_VECTOR(type, at, v) for (type *at = (v).data; at != (v).data + (v).count; at++)

void *vector_grow(void *data, const void *first, size_t *capacity, size_t element_size);
