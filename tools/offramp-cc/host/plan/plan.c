// Makes the plans of each kernel, and prints them.
#include "host/plan/plan.h"

// Whether lanes may come to a lane operation from different barriers, and so in different regions.
// No lane is in the first region once any has passed a barrier.
static bool splits_warps(const struct plan *plan) {
  FOR_EACH (call, calls_of(plan->cfg->function))
    if (is_intrinsic(call, WHOLE_WARPS_PREFIX))
      return false;
  struct map is_taken = {0};
  for (unsigned i = 1; is_scheduled(plan) && i < plan->region_count; i++)
    FOR_NODES (node, plan->regions[i].nodes)
      FOR_EACH (value, node->body) {
        if (!is_lane_operation(value))
          continue;
        if (map_get(&is_taken, value))
          return true;
        map_put(&is_taken, value, value);
      }
  return false;
}

bool plan_kernels(struct program *program) {
  FOR_KERNELS (kernel, program) {
    kernel->plan = find_regions(cut_for_size(kernel->cfg));
    kernel->vector_plan =
        program->is_vectorized && !kernel->plan->cfg->has_lone_items ? kernel->plan : NULL;
    if (!program->is_vectorized || !kernel->cfg->has_lane_cuts)
      continue;
    // A vector holds a whole warp, so its lanes seldom need to stop for each other.
    struct cfg *cfg = build_cfg(kernel->item, (struct cuts){0});
    analyze(cfg);
    struct plan *plan = find_regions(cut_for_size(cfg));
    kernel->vector_plan = splits_warps(plan) ? kernel->plan : plan;
  }
  return true;
}

static void print_region(FILE *file, const struct region *region) {
  fprintf(file, "  region %u", region->number);
  print_nodes(file, "nodes", &region->nodes);
  print_flag(file, region->has_early_return, "early return");
  fputc('\n', file);
  FOR_EACH (value, region->live) {
    print_instruction(file, "live: ", value);
    fputc('\n', file);
  }
}

static void print_plan(FILE *file, const char *title, const struct plan *plan) {
  print_cfg(file, title, plan->cfg);
  for (unsigned i = 0; i < plan->region_count; i++)
    print_region(file, &plan->regions[i]);
  FOR_EACH (value, plan->cfg->nodes.at[0]->body) {
    const struct buffer *buffer = buffer_of(plan, value);
    if (!buffer || buffer->kind < BUFFER_PRIVATE)
      continue;
    print_instruction(file, buffer->kind == BUFFER_PRIVATE ? "private: " : "temporary: ", value);
    fputs(buffer->element_size ? " ; interleaved\n" : "\n", file);
  }
}

void print_plans(FILE *file, const struct program *program) {
  FOR_KERNELS (kernel, program) {
    print_plan(file, format("kernel %s", kernel->name), kernel->plan);
    if (kernel->vector_plan && kernel->vector_plan != kernel->plan)
      print_plan(file, format("kernel %s in vectors", kernel->name), kernel->vector_plan);
  }
}
