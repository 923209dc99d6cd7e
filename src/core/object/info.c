#include "core/object/info.h"

#include "core/object/object.h"

#include <string.h>

ol_result_t answer_handle(struct answer *answer, const void *object) {
  return answer_number(answer, object ? (uintptr_t)((const struct object *)object)->handle : 0);
}

ol_result_t info_reply(const struct api_type *names, uint32_t name, const struct answer *answer,
                       struct reply reply) {
  const struct api_enumerator *property = api_enumerator_find(names, name);
  const void *bytes = answer->bytes;
  size_t size = answer->size;
  uint64_t number = answer->number;
  if (!bytes && !property->is_array) {
    size = property->type->size;
    uint64_t largest = property->type->kind == API_BOOL ? 1
                       : size < sizeof number           ? ((uint64_t)1 << 8 * size) - 1
                                                        : UINT64_MAX;
    if (number > largest)
      number = largest;
    bytes = &number; // little-endian
  }

  if (reply.size)
    *reply.size = size;
  else if (reply.capacity < size)
    return fail(OL_ERRC_INVALID_SIZE, "%s takes %zu bytes, but PropSize is %zu", property->name,
                size, reply.capacity);
  else if (bytes && reply.value)
    memcpy(reply.value, bytes, size);
  return OL_SUCCESS;
}
