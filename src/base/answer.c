#include "base/answer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

ol_result_t answer_number(struct answer *answer, uint64_t number) {
  answer->number = number;
  answer->bytes = NULL;
  answer->size = 0;
  return OL_SUCCESS;
}

ol_result_t answer_bytes(struct answer *answer, const void *bytes, size_t size) {
  answer->bytes = size <= sizeof answer->buffer ? answer->buffer : bytes;
  answer->size = size;
  if (size && size <= sizeof answer->buffer)
    memmove(answer->buffer, bytes, size);
  return OL_SUCCESS;
}

ol_result_t answer_text(struct answer *answer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(answer->buffer, sizeof answer->buffer, format, arguments);
  va_end(arguments);
  answer->bytes = answer->buffer;
  answer->size = strlen(answer->buffer) + 1;
  return OL_SUCCESS;
}
