// Errors as the API returns them: NULL for success, or a code and a text that last for ever.
#pragma once

#include <offload/OffloadAPI.h>

// These cannot fail.
ol_result_t fail(ol_errc_t code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull, cold));
ol_result_t out_of_memory(void) __attribute__((returns_nonnull, cold));

#define TRY(call)                                                                                  \
  do {                                                                                             \
    ol_result_t try_result = (call);                                                               \
    if (try_result)                                                                                \
      return try_result;                                                                           \
  } while (0)
