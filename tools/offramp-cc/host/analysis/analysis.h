// The second stage: what the items of a group have in common. Nothing here changes the IR, so one
// item function can be analysed many times, with different cuts.
//
// This header has the graph, and what holds for a whole group; shapes.h has what holds for a
// vector.
//
// A cut is a point that every item of the group reaches before any goes past it. Each barrier is
// one, and plan/ adds more. The answers here are relative to the present cuts, and concern only the
// items that go on to the next one. A value is uniform if those items agree on it, and otherwise
// varying. A node is divergent if only some of them pass through it. Branches that lead to no cut
// are ignored.
#pragma once

#include "host/prepare/prepare.h"

#include <stdio.h>

// What is known of an instruction.
struct value_info {
  LLVMValueRef value;
  struct node *node;
  bool is_varying;    // may differ between items that reach a cut together
  bool is_racy;       // comes from a load that another item's store may change; see races.c
  bool is_recomputed; // is built anew at each use, from ids and uniform values
  unsigned cost;      // of recomputing it, in instructions
  unsigned mark;

  // plan/ sets these.
  bool needs_variable; // is not recomputed, and is used outside its node
  unsigned buffer;     // the number of its struct buffer, or 0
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

// A basic block or a part of one, split so that a cut is always at a node's end: a barrier ends a
// node, and the phis of a loop's head have a node to themselves.
struct node {
  size_t index;
  LLVMBasicBlockRef block;
  struct values phis, body; // without the terminator and barriers
  LLVMValueRef terminator;  // or NULL, if the block goes on in next.at[0]
  struct nodes next, previous;
  LLVMValueRef barrier;        // at its end, or NULL
  LLVMValueRef lane_operation; // that the cut at its end is for; it is first in the next node
  struct loop *loop;           // the innermost that it is in, or NULL
  bool is_loop_head;
  bool is_cut;     // at its end
  bool may_return; // some path from here ends in a return

  bool reaches_cut;
  struct node *post_dominator; // the first node on every path from here to a cut, or NULL
  size_t rank;                 // in the postorder of the search for that
  bool is_divergent;           // only some of the items that reach a cut may come through here
  bool is_join;                // the post-dominator of a varying branch, so its phis vary
  unsigned mark;

  // plan/ sets these.
  bool has_early_return;     // some items may go from here to a return, and others to a cut
  bool follows_early_return; // so some of the group's items may be gone
  struct region *region;     // that starts here, or NULL
};

// A loop's nodes are those from its head to its last, in the graph's order.
struct loop {
  struct node *head, *last;
  struct loop *parent; // or NULL
  bool has_barrier;
};

static inline bool loop_contains(const struct loop *loop, const struct node *node) {
  return node->index >= loop->head->index && node->index <= loop->last->index;
}

// The control-flow graph of an item function.
struct cfg {
  LLVMValueRef function;
  struct nodes nodes; // in a topological order that keeps each loop together
  struct map values;  // from instructions to their struct value_info
  bool has_lane_cuts;
  bool may_wait; // an item may synchronise with others by other means than barriers
  // Items of one group may wait at different barriers. Then each item has its own position in the
  // code, and no value is kept once for the whole group.
  bool has_divergent_barriers;
  // Likewise, and an item stops only at barriers: at any other cut it goes on at once.
  bool has_lone_items;
  // A walk takes the next number, and stores it in the `mark` of whatever it has visited.
  unsigned mark;
};

// NULL for anything but a reachable instruction.
static inline struct value_info *info_of(const struct cfg *cfg, LLVMValueRef value) {
  return map_get(&cfg->values, value);
}
static inline bool is_varying(const struct cfg *cfg, LLVMValueRef value) {
  return info_of(cfg, value) && info_of(cfg, value)->is_varying;
}

// analysis.c. The step that gives each kernel its analysed graph, or refuses the kernel.
bool analyze_kernels(struct program *program);
// Analyses a new graph, by the next three in turn.
void analyze(struct cfg *cfg);
void find_post_dominators(struct cfg *cfg);
void find_uniformity(struct cfg *cfg);
void find_recomputed_values(const struct cfg *cfg);

// Where a graph is cut, besides at each barrier.
struct cuts {
  // At each lane operation, and at the head of each loop around one, where lanes wait for the end
  // of the round. Then each item has its own position, as with divergent barriers.
  bool at_lanes;
  struct map blocks; // that have a cut after their phis
};

// cfg.c. The graph is not yet analysed.
struct cfg *build_cfg(LLVMValueRef function, struct cuts cuts);

// nodes.c
void nodes_add(struct nodes *list, struct node *node);
// What a conditional branch or a switch tests, or NULL.
LLVMValueRef condition_of(const struct node *node);
LLVMValueRef incoming_value(LLVMValueRef phi, const struct node *from);
// Whether it loads from a fixed offset in the kernel's arguments, or is the address of one.
bool is_in_arguments(LLVMValueRef value);

// loops.c. Finds the loops of a graph that is in reverse postorder, and gives it its final order.
void find_loops(struct cfg *cfg);

// waits.c
// Whether it may be how an item learns of another's progress: an atomic or volatile read whose
// result is used, or a call that might have one.
bool is_synchronizing(LLVMValueRef instruction);
// Whether the loop repeats only when a compare-and-swap fails, and then with the latest value. That
// needs nothing of any other item.
bool is_retried(const struct cfg *cfg, const struct loop *loop, LLVMValueRef swap);
// An instruction at which an item may wait for another, as for a lock, or NULL. Items that run in
// step would wait there for ever.
LLVMValueRef find_wait(const struct cfg *cfg);

// uniformity.c
bool has_varying_branch(const struct cfg *cfg, const struct node *node);

// races.c
// Whether an item that runs this load may also write what it reads, with no cut between the two.
bool may_race(struct cfg *cfg, const struct value_info *load);
// Whether the value itself is used after a cut.
bool outlasts_cut(struct cfg *cfg, const struct value_info *info);

// print.c. The last three print a part of a line.
void print_analyses(FILE *file, const struct program *program);
void print_cfg(FILE *file, const char *title, const struct cfg *cfg);
void print_flag(FILE *file, bool is_set, const char *name);
void print_nodes(FILE *file, const char *name, const struct nodes *nodes);
void print_instruction(FILE *file, const char *prefix, LLVMValueRef instruction);
