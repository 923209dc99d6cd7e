// Code that is mostly gathers and scatters, as in a tree of sums with a growing stride, does better
// as the scalar code of each active lane in turn than with a vector between every two steps.
#include "host/plan/vectors.h"

// The most instructions of a stretch for each access or call that would go lane by lane anyway.
enum { CC_SERIAL_OPERATIONS = 3 };

static bool is_used_after(const struct cfg *cfg, LLVMValueRef value, const struct map *stretch) {
  FOR_EACH (user, users_of(value))
    if (info_of(cfg, user) && !map_get(stretch, user))
      return true;
  return false;
}

struct stretch find_serial_stretch(const struct vector_region *region, const struct node *node) {
  const struct shapes *shapes = region->shapes;
  struct stretch stretch = {SIZE_MAX, 0};
  struct map members = {0};
  unsigned operations = 0, slow = 0;
  // It goes back from the last slow step, for as long as no result is needed as a vector.
  for (size_t i = node->body.count; i--;) {
    LLVMValueRef value = node->body.at[i];
    enum method method = operation_of(region, value)->method;
    bool is_slow = (method == METHOD_GATHER && !operation_of(region, value)->has_runs) ||
                   method == METHOD_BY_LANE;
    bool is_varying = shape_of(shapes, value).kind == SHAPE_VARYING;
    if (!members.count && !is_slow)
      continue;
    if (is_varying
            ? method == METHOD_LANES || method == METHOD_STRIDED || method == METHOD_GROUPED ||
                  method == METHOD_MATH || method == METHOD_COMBINED || is_volatile_local(value) ||
                  is_used_after(shapes->cfg, value, &members)
            : may_touch_memory(value))
      break;
    if (!is_varying)
      continue;
    map_put(&members, value, value);
    operations += !LLVMIsAGetElementPtrInst(value) && !LLVMIsACastInst(value);
    stretch.end = stretch.end ? stretch.end : i + 1;
    slow += is_slow;
    if (is_slow && slow > 1 && operations <= CC_SERIAL_OPERATIONS * slow)
      stretch.first = i;
  }
  return stretch.first < stretch.end ? stretch : (struct stretch){0};
}
