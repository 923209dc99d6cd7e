// What the lanes of one vector have in common, as they run a region function in step. That function
// has no cuts, its loops have one entry and one latch, and what a loop computes leaves it only
// through phis (LLVM's LCSSA form).
//
// A vector has `width` lanes, each for one item. It is made of pieces, and the items of a piece are
// neighbours in one row. A lane is active if its item is at the instruction in question, and a
// shape speaks only of active lanes.
#pragma once

#include "host/analysis/analysis.h"

enum shape_kind {
  SHAPE_UNKNOWN, // as yet
  SHAPE_UNIFORM,
  SHAPE_LINEAR, // in each piece, the first lane's value plus a constant stride for each lane
  SHAPE_SCALED, // likewise, but the stride is a uniform value
  SHAPE_VARYING,
};

// Many values are linear in nearly every vector: an index that is clamped, or one that could wrap.
// Their shape is a guess, and the code tests a guard before it relies on it. This is what the guard
// asks of the linear operand, in each piece.
enum guard {
  GUARD_NONE,    // nothing beyond the operands' guards
  GUARD_NO_WRAP, // it does not wrap around
  GUARD_BLOCK,  // only its low `block_bits` change; if the other operand is a variable, those are 0
                // there
  GUARD_MASKED, // it stays within the low bits that are all 1 in the other operand
  GUARD_COMPARISON, // the comparison is the same in all lanes
  GUARD_QUOTIENT,   // so is the quotient
  GUARD_CHOSEN,     // the minimum, maximum or select chooses it in all lanes
};

struct shape {
  enum shape_kind kind;
  int64_t stride;       // in bytes, for an address
  unsigned guess_depth; // the longest chain of guessed values that ends here; 0 if it is exact
  enum guard guard;
  unsigned operand, block_bits; // of the guard
  bool is_signed;               // for the guard, or for an extension
  bool is_distributed;          // an extension that is applied to the terms of its operand

  // These hold for a uniform or linear integer in every lane, active or not.
  uint64_t bound;      // its greatest unsigned value, or UINT64_MAX if that is not known
  unsigned alignment;  // the low bits that are 0 in the first lane of each piece
  bool never_wraps[2]; // within a piece, as an unsigned and as a signed number
};

// How a branch parts the lanes. The middle two are usually the same for a whole vector.
enum parting { PARTS_NONE, PARTS_PIECES, PARTS_BY_PLACE, PARTS_BY_DATA };

// How lanes come to a node. The nodes form a tree, in which a node's parent is its immediate
// dominator; but a node outside a loop hangs from that loop's head. A node that has several ways
// in, or is outside such a loop, is a follower: it runs once all the code before it has.
struct flow {
  struct node *dominator, *parent;
  bool is_follower;
  struct nodes followers;  // of which this is the parent, in order, and in the same loop
  struct nodes after_loop; // likewise, for a loop's head, those that are outside the loop
  struct nodes exits;      // for a loop's head, where its edges out lead
  struct node *post_dominator;
  bool is_certain; // all the lanes of its parent come here

  // Each has the finest parting of the branches that cause it.
  enum parting join;       // lanes may come by different edges, or in different rounds
  enum parting partial;    // some of its parent's lanes may come here while others do not
  enum parting divergence; // for a loop's head: lanes may leave in different rounds
  enum parting branch;     // of its own branch
  const void *label;
  unsigned mark;
};

// The analysis of a region function for one layout of vectors.
struct shapes {
  struct cfg *cfg;
  unsigned width, piece;
  // Rows are made of whole pieces, and every item's index in the grid is below WHOLE_GRID_LIMIT.
  bool is_whole;
  struct map values;  // from instructions to their struct shape
  struct flow *flows; // by the index of the node
};

#define WHOLE_GRID_LIMIT (((uint64_t)1 << 31) - (uint64_t)4 * HOST_IMAGE_GROUP_ITEMS)
// Metadata of a sign extension whose operand is an index into local or private memory.
#define SMALL_INDEX "offramp.small"

static inline struct flow *flow_of(const struct shapes *shapes, const struct node *node) {
  return &shapes->flows[node->index];
}
// A node that ends the launch. Any lane that comes there does so at once, so it parts no lanes.
static inline bool is_fatal(const struct node *node) {
  return node->terminator && LLVMIsAUnreachableInst(node->terminator);
}
static inline bool is_back_edge(const struct node *from, const struct node *to) {
  return to->index <= from->index;
}
static inline bool has_stride(struct shape shape, int64_t stride) {
  return shape.kind <= SHAPE_LINEAR && shape.stride == stride;
}
static inline bool is_exact(struct shape shape) {
  return shape.kind < SHAPE_VARYING && !shape.guess_depth;
}

// shapes.c
struct shapes *find_shapes(struct cfg *cfg, unsigned width, unsigned piece, bool is_whole);

// shape_rules.c. The shape of an instruction that is no phi, from those of its operands.
struct shape derive_shape(const struct shapes *shapes, LLVMValueRef instruction);
// Whether an integer can be extended term by term, so that the result is linear like itself.
bool extends_exactly(const struct shapes *shapes, LLVMValueRef value, bool is_signed);

// ranges.c
struct shape shape_of(const struct shapes *shapes, LLVMValueRef value);
// Completes the facts of a shape that hold in every lane.
void find_range(const struct shapes *shapes, LLVMValueRef instruction, struct shape *shape);
// The low bits that change from a piece's first lane to its last, if the first has them all 0.
unsigned span_bits(const struct shapes *shapes, int64_t stride);

// divergence.c
void find_flows(struct shapes *shapes);
// Marks what follows from a branch that is not uniform.
void spread_branch(struct shapes *shapes, struct node *branch);
