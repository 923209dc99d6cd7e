// The value of ONEAPI_DEVICE_SELECTOR.
#include "formats/selector.h"
#include "fuzz.h"

#include <string.h>

static const char *visit(const struct selector_pattern *pattern, void *unused) {
  (void)unused;
  touch(pattern->term.start, pattern->term.length);
  touch(pattern->backend.start, pattern->backend.length);
  INSIST(pattern->depth >= 1 && pattern->depth <= SELECTOR_DEPTH);
  return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  char *text = strndup((const char *)bytes, size);
  struct span term;
  if (selector_visit(text, visit, NULL, &term))
    touch(term.start, term.length);
  free(text);
  return 0;
}
