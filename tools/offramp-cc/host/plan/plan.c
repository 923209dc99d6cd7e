// Makes the plans of each kernel, and prints them.
#include "host/plan/plan.h"

bool plan_kernels(struct program *program) {
  FOR_KERNELS (kernel, program) {
    bool has_cuts_for_vectors = program->is_optimized && cut_loops(kernel->cfg, false);
    kernel->plan = find_regions(kernel->cfg);
    if (!has_cuts_for_vectors)
      continue;
    struct cfg *narrow = build_cfg(kernel->item);
    analyze(narrow);
    cut_loops(narrow, true);
    kernel->narrow_plan = find_regions(narrow);
  }
  return true;
}

static void print_list(FILE *file, const char *prefix, struct values values) {
  FOR_EACH (value, values) {
    print_instruction(file, prefix, value);
    fputc('\n', file);
  }
}

static void print_region(FILE *file, struct cfg *cfg, const struct region *region) {
  const struct node *start = region->nodes.at[0], *branch = find_uniform_branch(cfg, region, start);
  struct nodes guards = find_guards(cfg, region, start);
  fprintf(file, "  region %u", region->number);
  print_nodes(file, "nodes", &region->nodes);
  if (branch)
    fprintf(file, ", uniform branch %zu", branch->index);
  print_nodes(file, "guards", &guards);
  print_flag(file, region->has_early_return, "early return");
  print_flag(file, region->shares_memory, "shares memory");
  fprintf(file, ", interleave %u\n", choose_interleaving(cfg, region));
  print_list(file, "live: ", region->live);
  print_list(file, "prefetch: ", find_prefetches(cfg, region));
}

static void print_plan(FILE *file, const char *title, const struct plan *plan) {
  print_cfg(file, title, plan->cfg);
  for (unsigned i = 0; i < plan->region_count; i++)
    print_region(file, plan->cfg, &plan->regions[i]);
}

void print_plans(FILE *file, const struct program *program) {
  FOR_KERNELS (kernel, program) {
    print_plan(file, format("kernel %s", kernel->name), kernel->plan);
    if (kernel->narrow_plan)
      print_plan(file, format("kernel %s in narrow groups", kernel->name), kernel->narrow_plan);
  }
}
