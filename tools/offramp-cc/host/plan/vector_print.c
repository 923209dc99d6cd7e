// The versions of each kernel, as text for tests and for people.
#include "host/plan/vectors.h"

#include <inttypes.h>

static void print_value(FILE *file, const struct vector_region *region, LLVMValueRef value) {
  static const char *const kinds[] = {[SHAPE_UNIFORM] = "uniform",
                                      [SHAPE_LINEAR] = "stride",
                                      [SHAPE_SCALED] = "scaled",
                                      [SHAPE_VARYING] = "varying"};
  static const char *const methods[] = {
      [METHOD_MATH] = "vector math",      [METHOD_COMBINED] = "combined",
      [METHOD_BY_LANE] = "by lane",       [METHOD_SAME] = "same address",
      [METHOD_CONTIGUOUS] = "contiguous", [METHOD_STRIDED] = "strided",
      [METHOD_GROUPED] = "grouped",       [METHOD_GATHER] = "gather"};
  struct shape shape = shape_of(region->shapes, value);
  print_instruction(file, "", value);
  fprintf(file, " ; %s", kinds[shape.kind]);
  if (shape.kind == SHAPE_LINEAR)
    fprintf(file, " %" PRId64, shape.stride);
  print_flag(file, shape.guess_depth, "guessed");
  const struct operation *operation = operation_of(region, value);
  if (operation) {
    print_flag(file, methods[operation->method], methods[operation->method]);
    print_flag(file, operation->prefetches, "prefetches");
  }
  fputc('\n', file);
}

static void print_node(FILE *file, const struct vector_region *region, const struct node *node) {
  const struct flow *flow = flow_of(region->shapes, node);
  fprintf(file, "   node %zu", node->index);
  print_nodes(file, "next", &node->next);
  print_flag(file, node->is_loop_head, flow->divergence ? "divergent loop" : "uniform loop");
  print_flag(file, flow->join, "join");
  print_flag(file, flow->partial && !flow->is_certain, "partial");
  print_flag(file, flow->branch, "parts lanes");
  fputc('\n', file);
  FOR_EACH (phi, node->phis)
    print_value(file, region, phi);
  FOR_EACH (value, node->body)
    print_value(file, region, value);
}

void print_versions(FILE *file, const struct program *program) {
  FOR_KERNELS (kernel, program)
    for (const struct version *version = kernel->versions; version; version = version->next) {
      static const char *const kinds[] = {"whole", "padded", "scalar"};
      fprintf(file, "kernel %s, %s\n", kernel->name, kinds[version->kind]);
      for (unsigned i = 0; version->width && i < version->plan->region_count; i++) {
        const struct vector_region *region = &version->regions[i];
        if (!region->shapes) {
          fprintf(file, "  region %u, scalar: %s\n", i + 1, region->reason);
          continue;
        }
        fprintf(file, "  region %u, width %u, piece %u\n", i + 1, region->shapes->width,
                region->shapes->piece);
        FOR_NODES (node, region->shapes->cfg->nodes)
          print_node(file, region, node);
      }
    }
}
