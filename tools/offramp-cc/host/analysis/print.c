// What the analyses found, as text for tests and for people.
#include "host/analysis/analysis.h"

#include <string.h>

void print_flag(FILE *file, bool is_set, const char *name) {
  if (is_set)
    fprintf(file, ", %s", name);
}

void print_nodes(FILE *file, const char *name, const struct nodes *nodes) {
  print_flag(file, nodes->count, name);
  FOR_NODES (node, *nodes)
    fprintf(file, " %zu", node->index);
}

void print_instruction(FILE *file, const char *prefix, LLVMValueRef instruction) {
  char *text = LLVMPrintValueToString(instruction);
  fprintf(file, "    %s%s", prefix, text + strspn(text, " "));
  LLVMDisposeMessage(text);
}

static void print_values(FILE *file, const struct cfg *cfg, const struct values *values) {
  FOR_EACH (value, *values) {
    const struct value_info *info = info_of(cfg, value);
    print_instruction(file, "", value);
    fputs(info->is_varying ? " ; varying" : " ; uniform", file);
    print_flag(file, info->is_racy, "racy");
    print_flag(file, info->is_recomputed, "recomputed");
    fputc('\n', file);
  }
}

static void print_node(FILE *file, const struct cfg *cfg, const struct node *node) {
  fprintf(file, "  node %zu (%s)", node->index, LLVMGetBasicBlockName(node->block));
  print_nodes(file, "next", &node->next);
  if (node->post_dominator)
    fprintf(file, ", post-dominator %zu", node->post_dominator->index);
  print_flag(file, node->is_loop_head, "loop head");
  print_flag(file, node->is_divergent, "divergent");
  print_flag(file, node->is_join, "join");
  print_flag(file, node->barrier, "barrier");
  print_flag(file, node->lane_operation, "lane operation");
  print_flag(file, node->is_cut, "cut");
  fputc('\n', file);
  print_values(file, cfg, &node->phis);
  print_values(file, cfg, &node->body);
}

void print_cfg(FILE *file, const char *title, const struct cfg *cfg) {
  fputs(title, file);
  print_flag(file, cfg->has_divergent_barriers, "divergent barriers");
  print_flag(file, cfg->may_wait, "may wait");
  fputc('\n', file);
  FOR_NODES (node, cfg->nodes)
    print_node(file, cfg, node);
}

void print_analyses(FILE *file, const struct program *program) {
  FOR_KERNELS (kernel, program)
    print_cfg(file, format("kernel %s", kernel->name), kernel->cfg);
}
