// The answer to a query. A scalar of any type goes in `number`, and the core narrows it. Anything
// else is `size` bytes at `bytes`, which may point to `buffer`.
#pragma once

#include "base/error.h"

struct answer {
  uint64_t number;
  const void *bytes;
  size_t size;
  _Alignas(8) char buffer[256];
};

// These fill in an answer and return success. `answer_bytes` copies what fits in the buffer, and
// points to anything larger.
ol_result_t answer_number(struct answer *answer, uint64_t number);
ol_result_t answer_bytes(struct answer *answer, const void *bytes, size_t size);
ol_result_t answer_text(struct answer *answer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
