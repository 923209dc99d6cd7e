// The third stage: how an item function is cut into regions, and what must be saved from one to the
// next. Like the analyses, it changes no IR. vectors.h goes on to how each region is vectorised.
//
// A region starts at the function's entry or after a cut, and is all that an item can reach before
// its next cut. Regions may overlap. Each becomes a loop over the group's items, so when that loop
// ends, every item has reached a cut or returned. That is all that a barrier needs.
//
// An item's slot is its index in the group, by x, then y, then z, in rows that may be padded.
#pragma once

#include "host/analysis/analysis.h"

struct region {
  unsigned number;       // from 1, in the order of the code
  struct nodes nodes;    // the first is the start
  struct map members;    // the same, as a set
  struct values live;    // at the start
  bool has_early_return; // some items may return in it while others go on to a cut
  // From the step "regions" on, in a plan for vectors: the region as a function of one item.
  LLVMValueRef function;
};

enum buffer_kind {
  BUFFER_SHARED,    // one value for the group
  BUFFER_BY_SLOT,   // one for each item
  BUFFER_PRIVATE,   // an alloca whose contents must outlast a cut, so each item has its own
  BUFFER_TEMPORARY, // any other, of which items take turns with one, or lanes have one each
};

// Memory in the frame of a kernel's entry.
struct buffer {
  enum buffer_kind kind;
  LLVMTypeRef type;
  unsigned alignment; // or 0 for that of the type
  // If all of an alloca's accesses have one size, this is that size, and otherwise 0. Vectors then
  // keep the lanes' copies of each element side by side.
  unsigned element_size;
};

// The buffers that every plan has. A uniform value has two in a row: where it is saved, and what it
// was when the running region began.
enum { BUFFER_NEXT_REGION = 1, BUFFER_IS_RUNNING, BUFFER_SCHEDULE, FIRST_VALUE_BUFFER };

struct plan {
  struct cfg *cfg; // with the plan's cuts, and analysed for them
  struct region *regions;
  unsigned region_count;
  struct buffer *buffers; // by number, from 1
  unsigned buffer_count;
};

// Whether each item has its own position, and the support code says which items run next. Otherwise
// all the items that are left go from one region to the same next one.
static inline bool is_scheduled(const struct plan *plan) {
  return plan->cfg->has_divergent_barriers;
}

// NULL for a value that has none.
static inline const struct buffer *buffer_of(const struct plan *plan, LLVMValueRef value) {
  const struct value_info *info = info_of(plan->cfg, value);
  return info && info->buffer ? &plan->buffers[info->buffer] : NULL;
}

// plan.c. The step that gives each kernel its plans.
bool plan_kernels(struct program *program);
void print_plans(FILE *file, const struct program *program);

// size_cuts.c. Returns an analysed graph like this one, with more cuts if its regions would be too
// large to compile quickly.
struct cfg *cut_for_size(struct cfg *cfg);

// regions.c
struct plan *find_regions(struct cfg *cfg);

// buffers.c
void place_buffers(struct plan *plan);
