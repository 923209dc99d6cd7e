// How an item function is cut into regions, and what must be kept from one to the next.
//
// A region starts at the entry or after a cut, and is all that an item can reach before its next
// cut. It becomes a loop over the group's items. Every barrier is a cut. So is the head of a loop
// that items go round together, where that lets the body vectorise across them.
//
// Items may leave a loop at different rounds, and all go on to another cut. The cut at its head is
// then soft: it holds for the rounds that every item takes, and after those each item finishes the
// loop by itself. That is how a grid-stride loop before a barrier vectorises.
//
// Nothing here changes the function, so it can have several plans.
#pragma once

#include "lowering.h"

// How a value changes from one item to the next along x.
enum stride { STRIDE_UNKNOWN, STRIDE_ZERO, STRIDE_ONE, STRIDE_OTHER };

// What is known of an instruction.
struct fact {
  LLVMValueRef value;
  struct node *node;
  bool is_varying;    // may differ between items that reach a cut together
  bool is_racy;       // comes from a load that another item's store may change; see races.c
  bool is_recomputed; // is built anew at each use, from ids and from values that do not vary
  bool is_kept;       // is not recomputed, and is used outside its node
  bool is_per_item;   // an alloca whose contents must outlast a cut
  unsigned depth;     // of the chain of floating-point operations that ends here
  unsigned cost;      // of recomputing it
  enum stride stride;
  unsigned mark;
};

// Like struct values.
struct nodes {
  struct node **at;
  size_t count, capacity;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here
#define FOR_NODES(name, list)                                                                      \
  for (struct node * name, **name##_at = (list).at; name##_at && ((name) = *name##_at); name##_at++)
// NOLINTEND(bugprone-macro-parentheses)

// A block or a part of one. A barrier ends a node, and a loop's phis have a node to themselves.
struct node {
  size_t index;
  LLVMBasicBlockRef block;
  struct values phis, body; // without the terminator and barriers
  LLVMValueRef terminator;  // or NULL, if the block goes on in next.at[0]
  struct nodes next, previous;
  LLVMValueRef barrier; // at its end, or NULL
  bool is_loop_head;
  bool is_cut;            // at its end
  struct nodes soft_loop; // of which this is the head, if the cut is soft
  bool may_return;

  bool reaches_cut;
  struct node *meeting; // where all ways from here to a cut meet, or NULL if they do not
  size_t rank;          // in the search for that
  bool is_divergent;    // only some of the items that reach a cut may come through here
  bool is_join;         // items may come here by different ways
  bool loses_items;     // some may go on to return while others go on to a cut
  bool follows_loss;
  struct region *region; // that starts here
  unsigned mark;
};

struct region {
  unsigned number;    // from 1
  struct nodes nodes; // the first is the start
  struct values live; // at the start
  bool loses_items;
  bool shares_memory; // its items take turns with one copy of some private memory
};

struct plan {
  LLVMValueRef function;
  struct nodes nodes; // in reverse postorder
  struct map facts;
  bool has_rows; // it asks for an item's y
  bool may_wait; // an item may synchronise with others by other means than barriers
  // Items may wait at different barriers. Then each has its own place, and nothing is shared.
  bool is_ragged;
  bool has_cuts_for_vectors; // in loops with no barrier
  struct region *regions;
  unsigned region_count;
  unsigned mark; // for walks
};

// NULL for anything but a reachable instruction.
static inline struct fact *fact_of(const struct plan *plan, LLVMValueRef value) {
  return map_get(&plan->facts, value);
}
static inline bool is_varying(const struct plan *plan, LLVMValueRef value) {
  return fact_of(plan, value) && fact_of(plan, value)->is_varying;
}

// The head of the loop with a soft cut that `node` is the test of, or NULL.
static inline const struct node *soft_cut_before(const struct node *node) {
  return node->previous.count && node->previous.at[0]->soft_loop.count ? node->previous.at[0]
                                                                       : NULL;
}

// graph.c
void nodes_add(struct nodes *list, struct node *node);
bool nodes_contain(const struct nodes *list, const struct node *node);
// Makes the nodes and facts, with a cut at each barrier.
struct plan *make_graph(LLVMValueRef function);
// Sets `reaches_cut` and `meeting`.
void find_meetings(struct plan *plan);
// What a conditional branch or a switch tests, or NULL.
LLVMValueRef condition_of(const struct node *node);
LLVMValueRef incoming_value(LLVMValueRef phi, const struct node *from);

// plan.c
// Works out, for the present cuts, what varies and what is recomputed.
void analyze(struct plan *plan);
// Makes the regions.
void finish_plan(struct plan *plan);
bool is_used_outside(const struct plan *plan, LLVMValueRef value, const struct nodes *loop);
// Whether it loads from a fixed place in the arguments, or is the address of one.
bool is_in_arguments(LLVMValueRef value);

// races.c
// Whether an item that runs this load may also write what it reads, with no cut between the two.
bool may_race(struct plan *plan, const struct fact *load);
// Whether the value itself is used after a cut.
bool outlasts_cut(struct plan *plan, const struct fact *fact);

// heuristics.c
// Adds the cuts that pay, and leaves the plan analysed.
void cut_loops(struct plan *plan, bool only_with_barriers);
enum stride stride_of(const struct plan *plan, LLVMValueRef value);
// The first branch on the way from `start`, if nothing is done before it and its outcome for the
// whole group is known before the region runs; or NULL.
const struct node *find_fork(const struct plan *plan, const struct region *region,
                             const struct node *start);
// Whether an item has nothing more to do in its region from here.
bool is_idle(const struct plan *plan, const struct node *node);
// A branch after `start` that leaves some items with nothing to do, and whose outcome is known
// ahead for whole runs of items; then any more that follow at once, as the parts of `a && b` do.
struct nodes find_guards(struct plan *plan, const struct region *region, const struct node *start);
// How many vectors of items the region's loop should work on at once.
unsigned choose_interleaving(const struct plan *plan, const struct region *region);
// Addresses in the region that later groups along x carry on from, unforeseen by the CPU.
struct values find_streams(const struct plan *plan, const struct region *region);
