// The branches and loops of a region function, for a vector.
//
// The code follows the tree of analysis/shapes.h. A uniform branch stays a branch. At any other,
// both sides run in turn, each with the lanes that take it, and a side that has none is jumped over
// along with all that it dominates. A follower's lanes gather in a variable, and so do the values
// of its phis. A divergent loop goes round while any lane does.
//
// Where a mask is probably full, as after a bounds check, the code under it is emitted twice: once
// for a full mask, which needs no blends and no masked accesses, and once for any other.
#include "host/emit/vector/vectorizer.h"

enum {
  // A side with no effects and no more vector operations than this runs without a test for lanes.
  CC_UNTESTED_OPERATIONS = 12,
  CC_DIVISION_OPERATIONS = 6,
  // The second copies may add up to this many times a region's size, or in the padded version to
  // this many instructions.
  CC_WHOLE_COPIES = 2,
  CC_PADDED_COPY_SIZE = 150,
};

// What the code keeps for a node.
struct place {
  size_t size;           // in instructions, with all that hangs from it
  LLVMValueRef arrivals; // the variable for the lanes of a follower, or of a divergent loop's round
  LLVMValueRef among;    // the bits of its parent's mask
  bool is_reached;       // by an edge that has been emitted
  // While a loop runs in several passes, its exit takes the values of only these phis.
  size_t first_phi, phi_count;
  LLVMBasicBlockRef round; // where a loop's back edge goes
};

struct walk {
  struct vectorizer *v;
  struct place *places; // by the index of the node
  size_t budget;        // for second copies
};

static void emit_tree(struct walk *walk, const struct node *node, const struct mask *mask);

static const struct flow *flow_in(const struct walk *walk, const struct node *node) {
  return flow_of(walk->v->shapes, node);
}

static LLVMValueRef arrivals_of(struct walk *walk, const struct node *node) {
  struct place *place = &walk->places[node->index];
  if (!place->arrivals)
    place->arrivals = add_variable(walk->v->frame, LLVMTypeOf(walk->v->all));
  return place->arrivals;
}

static LLVMValueRef load_arrivals(struct walk *walk, const struct node *node) {
  return LLVMBuildLoad2(ir.builder, LLVMTypeOf(walk->v->all), arrivals_of(walk, node), "");
}

// Goes on in a block that nothing reaches, after a jump away.
static void resume(const struct walk *walk) { build_in(add_block(walk->v->frame)); }

//===-- Phis --------------------------------------------------------------------------------===//

static unsigned variable_count(const struct vectorizer *v, LLVMValueRef phi) {
  return shape_in(v, phi).kind == SHAPE_LINEAR ? v->pieces : 1;
}

static LLVMTypeRef variable_type(const struct vectorizer *v, LLVMValueRef phi) {
  return shape_in(v, phi).kind == SHAPE_VARYING ? vector_type(LLVMTypeOf(phi), v->width)
                                                : LLVMTypeOf(phi);
}

static LLVMValueRef phi_variable(struct vectorizer *v, LLVMValueRef phi, unsigned index) {
  LLVMValueRef *variable = &lanes_for(v, phi)->variables[index];
  return *variable ? *variable : (*variable = add_variable(v->frame, variable_type(v, phi)));
}

// Otherwise an old value would seem to live until the next one is stored.
static void clear_phis(struct vectorizer *v, const struct node *node) {
  FOR_EACH (phi, node->phis)
    for (unsigned i = 0; i < variable_count(v, phi); i++)
      LLVMBuildStore(ir.builder, LLVMGetPoison(variable_type(v, phi)), phi_variable(v, phi, i));
}

static void load_phis(struct vectorizer *v, const struct node *node) {
  FOR_EACH (phi, node->phis) {
    struct lanes *lanes = lanes_for(v, phi);
    for (unsigned i = 0; i < variable_count(v, phi); i++)
      lanes->first[i] =
          LLVMBuildLoad2(ir.builder, variable_type(v, phi), phi_variable(v, phi, i), "");
    lanes->vector = lanes->first[0];
    lanes->block = NULL;
  }
}

static void store_phis(struct walk *walk, const struct node *from, const struct node *to,
                       const struct mask *mask) {
  struct vectorizer *v = walk->v;
  bool is_blended = flow_in(walk, to)->join && !is_back_edge(from, to) && mask->bits != v->all;
  const struct place *place = &walk->places[to->index];
  for (size_t at = place->first_phi;
       at < to->phis.count && at < place->first_phi + place->phi_count; at++) {
    LLVMValueRef phi = to->phis.at[at], incoming = incoming_value(phi, from);
    for (unsigned i = 0; i < variable_count(v, phi) && !(is_blended && LLVMIsUndef(incoming));
         i++) {
      LLVMValueRef variable = phi_variable(v, phi, i);
      LLVMValueRef value = shape_in(v, phi).kind == SHAPE_VARYING ? vector_of(v, incoming)
                                                                  : first_of(v, incoming, i);
      LLVMValueRef old =
          is_blended ? LLVMBuildLoad2(ir.builder, LLVMTypeOf(value), variable, "") : NULL;
      if (old && shape_in(v, phi).kind == SHAPE_VARYING)
        value = build_blend(selector_of(v, mask, walk->places[to->index].among, LLVMTypeOf(phi)),
                            value, old);
      else if (old)
        value = LLVMBuildSelect(ir.builder, is_piece_active(v, mask, i), value, old, "");
      LLVMBuildStore(ir.builder, value, variable);
    }
  }
}

//===-- What may run without lanes ----------------------------------------------------------===//

static bool is_harmless(const struct vectorizer *v, LLVMValueRef instruction, int *budget) {
  enum method method = operation_of(v->region, instruction)->method;
  bool is_slow = opcode_of(instruction) == LLVMFDiv || is_intrinsic(instruction, "llvm.sqrt.");
  if (method == METHOD_VECTOR)
    *budget -= is_slow ? CC_DIVISION_OPERATIONS : 1;
  return method <= METHOD_VECTOR && *budget >= 0 && !is_division(instruction) &&
         opcode_of(instruction) != LLVMFRem &&
         (method == METHOD_VECTOR || LLVMIsABinaryOperator(instruction) ||
          LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
          LLVMIsASelectInst(instruction) || LLVMIsAGetElementPtrInst(instruction));
}

static bool is_cheap_tree(const struct walk *walk, const struct node *node, int *budget);

static bool is_cheap_edge(const struct walk *walk, const struct node *from, const struct node *to,
                          int *budget) {
  if (is_fatal(to) || is_back_edge(from, to))
    return false;
  *budget -= (int)to->phis.count;
  return flow_in(walk, to)->is_follower ? flow_in(walk, to)->join > PARTS_PIECES && *budget >= 0
                                        : is_cheap_tree(walk, to, budget);
}

static bool is_cheap_tree(const struct walk *walk, const struct node *node, int *budget) {
  if (node->is_loop_head ||
      (condition_of(node) && shape_in(walk->v, condition_of(node)).kind != SHAPE_VARYING))
    return false;
  FOR_EACH (instruction, node->body)
    if (!is_harmless(walk->v, instruction, budget))
      return false;
  FOR_NODES (next, node->next)
    if (!is_cheap_edge(walk, node, next, budget))
      return false;
  FOR_NODES (follower, flow_in(walk, node)->followers)
    if (!is_cheap_tree(walk, follower, budget))
      return false;
  return true;
}

//===-- Edges -------------------------------------------------------------------------------===//

// The first lane that gets there ends the launch.
static void emit_fatal(struct walk *walk, const struct node *node, const struct mask *mask) {
  struct vectorizer *v = walk->v;
  LLVMValueRef lowest =
      LLVMBuildAnd(ir.builder, mask->bits, LLVMBuildNeg(ir.builder, mask->bits, ""), "");
  bool was_cold = v->is_cold;
  v->is_cold = true;
  v->mask = &(struct mask){.bits = lowest};
  load_phis(v, node);
  emit_body(v, node);
  if (node->body.count && is_trap(node->body.at[node->body.count - 1])) {
    take_ids(v, lowest_lane(mask->bits));
    emit_trap(v->frame);
  } else {
    LLVMBuildUnreachable(ir.builder);
  }
  v->is_cold = was_cold;
  v->mask = mask;
  resume(walk);
}

static void emit_edge(struct walk *walk, const struct node *from, const struct node *to,
                      const struct mask *mask) {
  const struct flow *flow = flow_in(walk, to);
  set_location(walk->v->frame, from->terminator);
  store_phis(walk, from, to, mask);
  if (is_back_edge(from, to)) {
    if (flow->divergence)
      LLVMBuildStore(ir.builder, mask->bits, arrivals_of(walk, to));
    keep_rolled(LLVMBuildBr(ir.builder, walk->places[to->index].round));
    resume(walk);
  } else if (flow->is_follower) {
    walk->places[to->index].is_reached = true;
    if (!flow->is_certain)
      LLVMBuildStore(ir.builder,
                     flow->partial
                         ? LLVMBuildOr(ir.builder, load_arrivals(walk, to), mask->bits, "")
                         : walk->v->all,
                     arrivals_of(walk, to));
  } else {
    emit_tree(walk, to, mask);
  }
}

static void emit_side(struct walk *walk, const struct node *from, const struct node *to,
                      const struct mask *mask) {
  bool depends_on_data = shape_in(walk->v, mask->condition).kind == SHAPE_VARYING;
  if (LLVMIsAConstantInt(mask->bits) && LLVMIsNull(mask->bits))
    return;
  if (LLVMIsAConstantInt(mask->bits) ||
      (depends_on_data && is_cheap_edge(walk, from, to, &(int){CC_UNTESTED_OPERATIONS}))) {
    emit_edge(walk, from, to, mask);
    return;
  }
  struct fork fork = open_if(walk->v->frame, LLVMBuildIsNotNull(ir.builder, mask->bits, ""),
                             is_fatal(to) ? ODDS_UNLIKELY : ODDS_UNKNOWN);
  emit_edge(walk, from, to, mask);
  close_if(&fork);
}

// Whether most vectors' lanes agree on it, as on `i < n`, but not on `x == 0`.
static bool is_coherent(const struct vectorizer *v, LLVMValueRef condition) {
  struct shape shape = shape_in(v, condition);
  return shape.kind != SHAPE_VARYING &&
         !(LLVMIsAICmpInst(condition) && LLVMGetICmpPredicate(condition) <= LLVMIntNE);
}

static void emit_parting(struct walk *walk, const struct node *node, const struct mask *mask) {
  LLVMValueRef condition = condition_of(node), holds = bits_of(walk->v, condition);
  struct mask sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] = (struct mask){
        LLVMBuildAnd(ir.builder, mask->bits, i ? LLVMBuildNot(ir.builder, holds, "") : holds, ""),
        mask, condition, i, mask->is_likely_full && is_coherent(walk->v, condition)};
  // A side that may jump away goes last; but one that ends the launch goes first, and parts no
  // lanes.
  struct node *const *next = node->next.at;
  int first = is_fatal(next[1]) || (!is_fatal(next[0]) && flow_in(walk, next[1])->is_follower);
  emit_side(walk, node, next[first], &sides[first]);
  if (is_fatal(next[first]))
    emit_edge(walk, node, next[!first], mask);
  else
    emit_side(walk, node, next[!first], &sides[!first]);
}

static void emit_branch(struct walk *walk, const struct node *node, const struct mask *mask) {
  LLVMValueRef condition = condition_of(node);
  if (condition && shape_in(walk->v, condition).kind != SHAPE_UNIFORM) {
    emit_parting(walk, node, mask);
    return;
  }
  LLVMValueRef holds = condition ? first_of(walk->v, condition, 0) : LLVMConstAllOnes(ir.i1);
  if (LLVMIsAConstantInt(holds)) {
    emit_edge(walk, node, node->next.at[LLVMIsNull(holds)], mask);
    return;
  }
  struct fork fork = open_if(walk->v->frame, holds, ODDS_UNKNOWN);
  emit_edge(walk, node, node->next.at[0], mask);
  open_else(&fork);
  emit_edge(walk, node, node->next.at[1], mask);
  close_if(&fork);
}

//===-- Nodes -------------------------------------------------------------------------------===//

static void expect_followers(struct walk *walk, const struct nodes *followers,
                             const struct mask *mask) {
  FOR_NODES (follower, *followers) {
    walk->places[follower->index].among = mask->bits;
    walk->places[follower->index].is_reached = false;
    clear_phis(walk->v, follower);
    if (!flow_in(walk, follower)->is_certain)
      LLVMBuildStore(ir.builder, int_like(mask->bits, 0), arrivals_of(walk, follower));
  }
}

static void emit_followers(struct walk *walk, const struct nodes *followers,
                           const struct mask *mask) {
  FOR_NODES (follower, *followers) {
    const struct flow *flow = flow_in(walk, follower);
    if (!walk->places[follower->index].is_reached)
      continue;
    if (flow->is_certain) {
      emit_tree(walk, follower, mask);
      continue;
    }
    struct mask own = {load_arrivals(walk, follower),
                       .is_likely_full = mask->is_likely_full && flow->partial != PARTS_BY_DATA};
    struct fork fork =
        open_if(walk->v->frame, LLVMBuildIsNotNull(ir.builder, own.bits, ""), ODDS_UNKNOWN);
    emit_tree(walk, follower, flow->partial ? &own : mask);
    close_if(&fork);
  }
}

static void emit_node(struct walk *walk, const struct node *node, const struct mask *mask) {
  struct vectorizer *v = walk->v;
  v->mask = mask;
  load_phis(v, node);
  if (node->is_loop_head)
    clear_phis(v, node);
  emit_body(v, node);
  expect_followers(walk, &flow_in(walk, node)->followers, mask);
  set_location(v->frame, node->terminator);
  if (node->next.count)
    emit_branch(walk, node, mask);
  emit_followers(walk, &flow_in(walk, node)->followers, mask);
}

static void emit_rounds(struct walk *walk, const struct node *head, const struct mask *mask) {
  const struct flow *flow = flow_in(walk, head);
  if (flow->divergence)
    LLVMBuildStore(ir.builder, mask->bits, arrivals_of(walk, head));
  LLVMBasicBlockRef round = walk->places[head->index].round = add_block(walk->v->frame);
  LLVMBuildBr(ir.builder, round);
  build_in(round);
  if (flow->divergence)
    emit_node(walk, head,
              &(struct mask){load_arrivals(walk, head),
                             .is_likely_full =
                                 mask->is_likely_full && flow->divergence != PARTS_BY_DATA});
  else
    emit_node(walk, head, mask);
}

static void emit_passes(struct walk *walk, const struct node *head, const struct mask *mask,
                        unsigned sums) {
  const struct node *exit = flow_in(walk, head)->exits.at[0];
  struct place *place = &walk->places[exit->index];
  place->phi_count = sums;
  for (; place->first_phi < exit->phis.count; place->first_phi += sums) {
    store_phis(walk, flow_in(walk, head)->dominator, head, mask);
    emit_rounds(walk, head, mask);
  }
  place->first_phi = 0;
  place->phi_count = exit->phis.count;
}

static void emit_loop(struct walk *walk, const struct node *head, const struct mask *mask) {
  const struct flow *flow = flow_in(walk, head);
  expect_followers(walk, &flow->after_loop, mask);
  unsigned sums = walk->v->is_cold ? 0 : sums_per_pass(walk->v->machine, walk->v->region, head);
  if (sums)
    emit_passes(walk, head, mask, sums);
  else
    emit_rounds(walk, head, mask);
  emit_followers(walk, &flow->after_loop, mask);
}

static bool gains_from_full_mask(const struct walk *walk, const struct node *node) {
  if (node->is_loop_head && flow_in(walk, node)->divergence)
    return false;
  for (size_t i = node->index; i <= (node->is_loop_head ? node->loop->last : node)->index; i++)
    FOR_EACH (instruction, walk->v->shapes->cfg->nodes.at[i]->body) {
      enum method method = operation_of(walk->v->region, instruction)->method;
      if (method == METHOD_LANES || method >= METHOD_CONTIGUOUS ||
          (method == METHOD_BY_PIECE && is_plain_access(instruction)))
        return true;
    }
  return false;
}

static void emit_tree(struct walk *walk, const struct node *node, const struct mask *mask) {
  struct vectorizer *v = walk->v;
  void (*emit)(struct walk *, const struct node *, const struct mask *) =
      is_fatal(node)       ? emit_fatal
      : node->is_loop_head ? emit_loop
                           : emit_node;
  size_t size = walk->places[node->index].size;
  if (!mask->is_likely_full || LLVMIsAConstant(mask->bits) || v->is_cold || is_fatal(node) ||
      size > walk->budget || !gains_from_full_mask(walk, node)) {
    emit(walk, node, mask);
    return;
  }
  walk->budget -= size;
  struct fork fork =
      open_if(v->frame, LLVMBuildICmp(ir.builder, LLVMIntEQ, mask->bits, v->all, ""), ODDS_LIKELY);
  emit(walk, node, &(struct mask){v->all, .is_likely_full = true});
  open_else(&fork);
  v->is_cold = true;
  emit(walk, node, mask);
  v->is_cold = false;
  close_if(&fork);
}

void emit_vector(struct emitter *emitter, const struct vector_region *region,
                 const struct piece_ids *ids, LLVMValueRef bits) {
  const struct shapes *shapes = region->shapes;
  const struct nodes *nodes = &shapes->cfg->nodes;
  LLVMTypeRef word = shapes->width > 32 ? ir.i64 : ir.i32;
  struct vectorizer v = {.emitter = emitter,
                         .frame = emitter->frame,
                         .machine = &emitter->frame->program->machine,
                         .region = region,
                         .shapes = shapes,
                         .width = shapes->width,
                         .piece = shapes->piece,
                         .pieces = shapes->width / shapes->piece,
                         .ids = ids,
                         .all = LLVMConstInt(word, UINT64_MAX >> (64 - shapes->width), false)};
  struct walk walk = {&v, allocate(nodes->count * sizeof *walk.places), 0};
  for (size_t i = nodes->count; i--;) {
    walk.places[i].phi_count = nodes->at[i]->phis.count;
    walk.places[i].size += nodes->at[i]->body.count;
    if (shapes->flows[i].parent)
      walk.places[shapes->flows[i].parent->index].size += walk.places[i].size;
  }
  walk.budget = shapes->is_whole ? CC_WHOLE_COPIES * walk.places[0].size : CC_PADDED_COPY_SIZE;
  if (!shapes->is_whole && walk.places[0].size < walk.budget)
    walk.budget = walk.places[0].size;
  emit_tree(&walk, nodes->at[0],
            &(struct mask){bits ? LLVMBuildZExt(ir.builder, bits, word, "") : v.all,
                           .is_likely_full = true});
  LLVMBuildBr(ir.builder, emitter->item_end);
}
