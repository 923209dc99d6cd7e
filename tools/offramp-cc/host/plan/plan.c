// Makes the plans of each kernel, and prints them.
#include "host/plan/plan.h"

bool plan_kernels(struct program *program) {
  FOR_KERNELS (kernel, program) {
    kernel->plan = find_regions(cut_for_size(kernel->cfg));
    kernel->vector_plan =
        program->is_vectorized && !kernel->plan->cfg->has_lone_items ? kernel->plan : NULL;
    if (!program->is_vectorized || !kernel->cfg->has_lane_cuts)
      continue;
    // A vector holds a whole warp, so its lanes need not stop for each other.
    struct cfg *cfg = build_cfg(kernel->item, (struct cuts){0});
    analyze(cfg);
    kernel->vector_plan = find_regions(cut_for_size(cfg));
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
