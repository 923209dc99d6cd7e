#include "core/object/check.h"

#include "api_tables.h"
#include "base/macros.h"

ol_result_t check_flags(const struct api_type *type, uint32_t flags, const char *name) {
  uint32_t unknown = flags ? flags & ~api_known_flags(type) : 0;
  if (unknown)
    return fail(OL_ERRC_INVALID_ENUMERATION, "%s has the bits %#x, which are no %s", name, unknown,
                type->target->name);
  return OL_SUCCESS;
}

ol_result_t check_descriptor(const void *descriptor, size_t size) {
  size_t given = *(const size_t *)descriptor;
  if (given < size || given > 4 * KIB)
    return fail(OL_ERRC_INVALID_SIZE, "the descriptor's StructSize is %zu; it should be %zu", given,
                size);
  for (size_t i = size; i < given; i++) {
    if (((const char *)descriptor)[i])
      return fail(OL_ERRC_UNSUPPORTED,
                  "the descriptor sets byte %zu, which only a later Offramp knows", i);
  }
  return OL_SUCCESS;
}

ol_result_t check_advice(ol_usm_advice_flags_t advice) {
#define ADVICE(name) OL_USM_ADVICE_FLAG_##name
  static const ol_usm_advice_flags_t contradictions[][2] = {
      {ADVICE(SET_READ_MOSTLY), ADVICE(CLEAR_READ_MOSTLY)},
      {ADVICE(SET_PREFERRED_LOCATION), ADVICE(CLEAR_PREFERRED_LOCATION)},
      {ADVICE(SET_NON_ATOMIC_MOSTLY), ADVICE(CLEAR_NON_ATOMIC_MOSTLY)},
      {ADVICE(BIAS_CACHED), ADVICE(BIAS_UNCACHED)},
      {ADVICE(SET_ACCESSED_BY_DEVICE), ADVICE(CLEAR_ACCESSED_BY_DEVICE)},
      {ADVICE(SET_ACCESSED_BY_HOST), ADVICE(CLEAR_ACCESSED_BY_HOST)},
      {ADVICE(SET_PREFERRED_LOCATION_HOST), ADVICE(CLEAR_PREFERRED_LOCATION_HOST)},
      {ADVICE(SET_NON_COHERENT_MEMORY), ADVICE(CLEAR_NON_COHERENT_MEMORY)},
      {ADVICE(SET_PREFERRED_LOCATION), ADVICE(SET_PREFERRED_LOCATION_HOST)},
  };
#undef ADVICE
  TRY(check_flags(&api_type_ol_usm_advice_flags_t, advice, "Advice"));
  for (size_t i = 0; i < COUNT_OF(contradictions); i++) {
    const ol_usm_advice_flags_t *pair = contradictions[i];
    const struct api_type *names = &api_type_ol_usm_advice_flag_t;
    if (advice & pair[0] && advice & pair[1])
      return fail(OL_ERRC_INVALID_VALUE, "the advice has both %s and %s",
                  api_enumerator_find(names, pair[0])->name,
                  api_enumerator_find(names, pair[1])->name);
  }
  return OL_SUCCESS;
}
