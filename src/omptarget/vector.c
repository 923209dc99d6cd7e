#include "omptarget/vector.h"

#include <string.h>

void *vector_grow(void *data, const void *first, size_t *capacity, size_t element_size) {
  size_t used = *capacity * element_size;
  *capacity *= 2;
  if (data == first)
    return memcpy(allocated(malloc(2 * used)), first, used);
  return allocated(realloc(data, 2 * used));
}
