// Finds the shape of every value of a region function. Shapes decide which branches part lanes, and
// those decide which phis vary. So each phi starts out as narrow as it can be, and both spread
// until nothing changes.
#include "host/analysis/shapes.h"

static struct shape merge(struct shape phi, struct shape incoming) {
  if (incoming.kind == SHAPE_UNKNOWN)
    return phi;
  if (!is_exact(incoming) || incoming.kind == SHAPE_SCALED ||
      (phi.kind != SHAPE_UNKNOWN && !has_stride(phi, incoming.stride)))
    return (struct shape){.kind = SHAPE_VARYING, .bound = UINT64_MAX};
  return (struct shape){.kind = phi.kind > incoming.kind ? phi.kind : incoming.kind,
                        .stride = incoming.stride,
                        .bound = UINT64_MAX};
}

// Returns whether the shape has changed.
static bool set_shape(struct shapes *shapes, LLVMValueRef value, struct shape shape) {
  struct shape *known = map_get(&shapes->values, value);
  if (!known)
    map_put(&shapes->values, value, known = allocate(sizeof *known));
  bool is_changed = known->kind != shape.kind || known->stride != shape.stride ||
                    known->guess_depth != shape.guess_depth;
  *known = shape;
  return is_changed;
}

static bool update_phi(struct shapes *shapes, const struct node *node, LLVMValueRef phi) {
  struct shape shape = shape_of(shapes, phi);
  // A fatal node is emitted for each way to it, with whatever comes that way.
  enum parting join = flow_of(shapes, node)->join;
  if (join > PARTS_PIECES || is_fatal(node))
    shape = merge(shape, (struct shape){.kind = SHAPE_VARYING});
  for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
    if (!LLVMIsUndef(LLVMGetIncomingValue(phi, i)))
      shape = merge(shape, shape_of(shapes, LLVMGetIncomingValue(phi, i)));
  if (shape.kind == SHAPE_UNKNOWN)
    shape = merge(shape, (struct shape){.kind = SHAPE_UNIFORM});
  if (join && shape.kind == SHAPE_UNIFORM)
    shape.kind = SHAPE_LINEAR;
  return set_shape(shapes, phi, shape);
}

static bool update_node(struct shapes *shapes, struct node *node) {
  bool is_changed = false;
  FOR_EACH (phi, node->phis)
    is_changed |= update_phi(shapes, node, phi);
  FOR_EACH (value, node->body)
    is_changed |= set_shape(shapes, value, derive_shape(shapes, value));
  if (!condition_of(node))
    return is_changed;
  struct shape condition = shape_of(shapes, condition_of(node));
  enum parting parting = condition.kind == SHAPE_UNIFORM   ? PARTS_NONE
                         : condition.kind == SHAPE_VARYING ? PARTS_BY_DATA
                         : condition.guess_depth           ? PARTS_BY_PLACE
                                                           : PARTS_PIECES;
  if (parting <= flow_of(shapes, node)->branch)
    return is_changed;
  flow_of(shapes, node)->branch = parting;
  spread_branch(shapes, node);
  return true;
}

struct shapes *find_shapes(struct cfg *cfg, unsigned width, unsigned piece, bool is_whole) {
  struct shapes *shapes = allocate(sizeof *shapes);
  *shapes = (struct shapes){
      .cfg = cfg, .width = width, .piece = piece < width ? piece : width, .is_whole = is_whole};
  find_flows(shapes);
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    FOR_NODES (node, cfg->nodes)
      is_changed |= update_node(shapes, node);
  }
  return shapes;
}
