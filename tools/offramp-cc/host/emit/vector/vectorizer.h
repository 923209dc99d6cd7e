// What the files that turn a region function into code for one vector share.
//
// The code is plain LLVM vectors of the region's width, which the back end splits into registers.
// Only a varying value is computed as a vector. A uniform one is a scalar, and a linear one is the
// scalar of each piece's first lane. The active lanes are a mask, which is an integer with a bit
// for each. A lane that is not active computes anything at all, but touches no memory and cannot
// fault.
//
//   control.c                          branches, loops and phis
//   instructions.c                     each instruction, by its method
//   memory.c, warps.c, atomics.c       loads and stores; lane operations; combined updates
//   records.c                          accesses with a small stride
//   lane_loops.c, linear.c             single lanes; first lanes and guards
//   masks.c, values.c                  masks; the forms of a value
//   operations.c, build.c              small pieces of IR
#pragma once

#include "host/emit/emitter.h"

// What has been emitted for a value of the region function.
struct lanes {
  LLVMValueRef first[MAX_PIECES]; // unless it is varying; a uniform value has only one
  LLVMValueRef stride;            // if it is scaled
  LLVMValueRef guard;             // if it is guessed
  LLVMValueRef vector;            // if it is varying; or else one that was built in `block`
  LLVMBasicBlockRef block;
  LLVMValueRef variables[MAX_PIECES]; // of a phi
};

struct mask {
  LLVMValueRef bits;
  // It may be what is left of an outer mask by a condition of the region function.
  const struct mask *outer;
  LLVMValueRef condition;
  bool is_negated;
  bool is_likely_full;
};

struct vectorizer {
  struct emitter *emitter;
  struct frame *frame;
  const struct machine *machine;
  const struct vector_region *region;
  const struct shapes *shapes;
  unsigned width, piece, pieces;
  const struct piece_ids *ids;
  LLVMValueRef all;  // the bits of a full mask
  struct map values; // from instructions to their struct lanes

  const struct mask *mask; // where the builder stands; only code without effects runs under none
  bool is_cold; // this is the copy for a mask that should have been full, so keep it small
};

static inline bool is_full(const struct vectorizer *v) { return v->mask->bits == v->all; }
static inline struct shape shape_in(const struct vectorizer *v, LLVMValueRef value) {
  return shape_of(v->shapes, value);
}

// instructions.c
void emit_body(struct vectorizer *v, const struct node *node);

// memory.c. A plain load or store whose address or value is not uniform.
void emit_access(struct vectorizer *v, LLVMValueRef instruction);

// warps.c
void emit_lane_operation(struct vectorizer *v, LLVMValueRef call);
// The constant vector that `value & constant` is, if it depends only on the lane; or NULL.
LLVMValueRef find_lane_constant(struct vectorizer *v, LLVMValueRef value);

// atomics.c
void emit_combined_update(struct vectorizer *v, LLVMValueRef update);

//===-- lane_loops.c ------------------------------------------------------------------------===//

// A loop over the active lanes. Each round takes `step` aligned lanes, of which one at least is
// active.
// With no `entry`, it stands for one round of a full mask, whose `index` is constant.
struct lane_loop {
  unsigned step;
  LLVMValueRef index;       // of the round's first lane
  LLVMValueRef entry, left; // the branch into the loop, and the phi of the lanes still to do
  // If it is a lane, then those that are not active have its values.
  LLVMValueRef stand_in;
  struct map values[MIN_PIECE]; // what lane_value has given, by the lane's place in the round
  struct map spills;            // from values to the first of their scratch buffers
  unsigned scratch;             // how many of the frame's scratch buffers it has taken
};

struct lane_loop open_lane_loop(struct vectorizer *v, unsigned step, LLVMValueRef stand_in);
// `result` is NULL or the round's: a value of `type`, or a vector of `step` of them. Returns the
// vector of all.
LLVMValueRef close_lane_loop(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef result,
                             LLVMTypeRef type);
// The value in lane `offset` of the round.
LLVMValueRef lane_value(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value,
                        unsigned offset);
// The same, but read from the value's vector, however that was computed.
LLVMValueRef stored_lane_value(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value,
                               unsigned offset);
// The vector of a value in the round's lanes.
LLVMValueRef round_vector(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value);
// Makes the frame's ids those of a lane.
void take_ids(struct vectorizer *v, LLVMValueRef index);
// Memory that any vector fits in, whose contents nothing relies on outside a lane loop.
LLVMValueRef scratch_buffer(struct vectorizer *v, unsigned number);

//===-- linear.c ----------------------------------------------------------------------------===//

// Emits the first lanes, the stride and the guard of a value that is not varying.
void emit_linear(struct vectorizer *v, LLVMValueRef instruction);
// The value in one lane of an exact value, or of a guessed one whose guard holds.
LLVMValueRef linear_at(struct vectorizer *v, LLVMValueRef value, LLVMValueRef index);

//===-- masks.c -----------------------------------------------------------------------------===//

// A bit for each lane in which a condition holds, and anything for those that are not active.
LLVMValueRef bits_of(struct vectorizer *v, LLVMValueRef condition);
LLVMValueRef bits_of_vector(const struct vectorizer *v, LLVMValueRef conditions);
// `count` lanes of a mask from `first` on, as a vector of i1 that suits elements of this type.
LLVMValueRef vector_of_bits(const struct vectorizer *v, LLVMValueRef bits, unsigned first,
                            unsigned count, LLVMTypeRef element);
// A vector of i1 that tells the lanes of a mask from the others of `among`, which has them all.
LLVMValueRef selector_of(struct vectorizer *v, const struct mask *mask, LLVMValueRef among,
                         LLVMTypeRef element);
// The active lanes of one piece, as a vector of i1.
LLVMValueRef selector_of_piece(struct vectorizer *v, unsigned piece, LLVMTypeRef element);
// The vector with a constant in the lanes that are not active.
LLVMValueRef fill_inactive(struct vectorizer *v, LLVMValueRef vector, LLVMValueRef filler);
// Of a mask that has any.
LLVMValueRef lowest_lane(LLVMValueRef bits);
LLVMValueRef highest_lane(LLVMValueRef bits);
LLVMValueRef is_piece_active(const struct vectorizer *v, const struct mask *mask, unsigned piece);

//===-- values.c ----------------------------------------------------------------------------===//

struct lanes *lanes_for(struct vectorizer *v, LLVMValueRef value);
// The scalar of a value that is not varying, for a piece's first lane.
LLVMValueRef first_of(struct vectorizer *v, LLVMValueRef value, unsigned piece);
// What an exact value, or a guessed one whose guard holds, gains from one lane to the next.
LLVMValueRef stride_of(struct vectorizer *v, LLVMValueRef value);
LLVMValueRef vector_of(struct vectorizer *v, LLVMValueRef value);
// Emits an elementwise instruction on the vectors of its operands.
LLVMValueRef emit_elementwise(struct vectorizer *v, LLVMValueRef instruction);

//===-- operations.c ------------------------------------------------------------------------===//

// These do as an instruction does, without the flags that hold only in active lanes.
LLVMValueRef build_scalar(LLVMValueRef instruction, LLVMValueRef *operands);
// The operands are vectors, but for the uniform ones of an address and a select's uniform
// condition.
LLVMValueRef build_vector(const struct vectorizer *v, LLVMValueRef instruction,
                          LLVMValueRef *operands);

//===-- build.c -----------------------------------------------------------------------------===//

// The type for a value in each lane. A struct, an array or a short vector has a vector for each of
// its members.
LLVMTypeRef vector_type(LLVMTypeRef type, unsigned width);
unsigned member_count(LLVMTypeRef type); // 0 unless it is one of those three
LLVMTypeRef member_type(LLVMTypeRef type, unsigned index);
LLVMValueRef build_member(LLVMValueRef whole, unsigned index);
LLVMValueRef with_member(LLVMValueRef whole, LLVMValueRef member, unsigned index);
// A vector that has each of the scalars `each` times.
LLVMValueRef build_spread(const LLVMValueRef *scalars, unsigned count, unsigned each);
LLVMValueRef build_blend(LLVMValueRef selector, LLVMValueRef chosen, LLVMValueRef other);
// The vectors, which are of one type, end to end.
LLVMValueRef build_concatenation(const LLVMValueRef *vectors, unsigned count);
// The lanes `first + i * step` of a vector.
LLVMValueRef build_slice(LLVMValueRef vector, int first, unsigned count, int step);
// The constant vector of `i % period * step`.
LLVMValueRef sequence(LLVMTypeRef element, unsigned count, unsigned period, int64_t step);
// Adds to an integer, or bytes to an address. Both may be vectors.
LLVMValueRef build_advance(LLVMValueRef value, LLVMValueRef amount);
// The integer type of an amount that is added to such a value.
LLVMTypeRef amount_type(LLVMTypeRef type);
// Passes a vector that fills a register through an empty asm, so that LLVM leaves it whole.
LLVMValueRef build_pinned(LLVMValueRef vector);

// An if, with or without an else.
struct fork {
  const struct frame *frame;
  LLVMBasicBlockRef otherwise, after;
  LLVMBasicBlockRef ends[2];
};
enum odds { ODDS_UNKNOWN, ODDS_LIKELY, ODDS_UNLIKELY };
struct fork open_if(const struct frame *frame, LLVMValueRef condition, enum odds odds);
void open_else(struct fork *fork);
void close_if(struct fork *fork);
// Just after close_if: the value of whichever side ran.
LLVMValueRef join_sides(struct fork *fork, LLVMValueRef then, LLVMValueRef otherwise);
