// The grammar of ONEAPI_DEVICE_SELECTOR:
//
//   selector = term {";" term} [";"]        pattern = "cpu" | "gpu" | "fpga" | path
//   term = ["!"] backend ":" pattern {"," pattern}
//   path = part ["." part ["." part]]       part = number | "*", and only "*" follows a "*"
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SELECTOR_VARIABLE "ONEAPI_DEVICE_SELECTOR"
#define SELECTOR_ANY UINT32_MAX
enum { SELECTOR_DEPTH = 3 };

// A piece of the selector's text.
struct span {
  const char *start;
  size_t length;
};

// Ignores letter case.
bool span_is(struct span span, const char *word);

enum selector_kind { SELECTOR_PATH, SELECTOR_CPU, SELECTOR_GPU, SELECTOR_FPGA };

struct selector_pattern {
  struct span term, backend;
  bool is_discard;
  enum selector_kind kind;
  // A root device, a part of it, and a part of that. A kind stands for the path `*`.
  uint32_t path[SELECTOR_DEPTH];
  size_t depth;
};

// Calls `visit` for each pattern in turn, until it gives a complaint. Returns NULL, or that
// complaint or what is wrong with the text, and then `out_term` is the term at fault.
const char *selector_visit(const char *text,
                           const char *(*visit)(const struct selector_pattern *, void *),
                           void *argument, struct span *out_term);
