// The third stage: how an item function is cut into regions, and what must be saved from one to the
// next. Like the analyses, it changes no IR, so a kernel can have several plans.
//
// A region starts at the function's entry or after a cut, and is all that an item can reach before
// its next cut. Regions may overlap. Each becomes a loop over the group's items, so when that loop
// ends, every item has reached a cut or returned. That is all that a barrier needs.
//
// Every barrier is a cut. So is the head of a loop that items go round together, where that lets
// its body vectorise across them. If items may leave such a loop in different rounds, and all go on
// to another cut, its cut is soft (analysis.h). That is how a grid-stride loop before a barrier
// vectorises.
#pragma once

#include "host/analysis/analysis.h"

struct region {
  unsigned number;       // from 1, in the order of the code
  struct nodes nodes;    // the first is the start
  struct values live;    // at the start
  bool has_early_return; // some items may return in it while others go on to a cut
  bool shares_memory;    // its items take turns with one copy of some private memory
};

struct plan {
  struct cfg *cfg; // with the plan's cuts, and analysed for them
  struct region *regions;
  unsigned region_count;
};

// plan.c. The step that gives each kernel its plans.
bool plan_kernels(struct program *program);
void print_plans(FILE *file, const struct program *program);

// loop_cuts.c. Adds the cuts that pay to an analysed graph, and analyses it again. Returns whether
// it cut a loop that has no barrier, which pays only with vectors.
bool cut_loops(struct cfg *cfg, bool only_with_barriers);

// regions.c
struct plan *find_regions(struct cfg *cfg);

// The rest bear only on speed. emit/ asks them for each loop over items that it builds.

// guards.c
// Whether a node has only instructions for which no code is emitted there.
bool does_nothing(const struct cfg *cfg, const struct node *node);
// Whether an item has nothing more to do in its region from here.
bool is_idle(const struct cfg *cfg, const struct node *node);
// The first branch after `start`, if nothing is done before it, and its condition is uniform and
// can be computed before the region runs; or NULL.
const struct node *find_uniform_branch(const struct cfg *cfg, const struct region *region,
                                       const struct node *start);
// The first guard after `start`, and any that follow it at once, as the parts of `a && b` do. A
// guard is a branch that leaves some items idle, and whose condition changes_in_runs.
struct nodes find_guards(struct cfg *cfg, const struct region *region, const struct node *start);

// interleaving.c. How many vectors of items the region's loop should work on at once.
unsigned choose_interleaving(const struct cfg *cfg, const struct region *region);

// prefetch.c. The addresses in the region that are worth prefetching for later groups along x.
struct values find_prefetches(const struct cfg *cfg, const struct region *region);
