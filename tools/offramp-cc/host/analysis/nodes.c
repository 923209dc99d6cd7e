// Small questions about nodes and values, which every analysis asks.
#include "host/analysis/analysis.h"

void nodes_add(struct nodes *list, struct node *node) {
  list->at = (struct node **)make_room((void *)list->at, list->count, &list->capacity,
                                       sizeof(struct node *));
  list->at[list->count++] = node;
}

LLVMValueRef condition_of(const struct node *node) {
  if (node->next.count < 2)
    return NULL;
  return LLVMIsASwitchInst(node->terminator) ? LLVMGetOperand(node->terminator, 0)
                                             : LLVMGetCondition(node->terminator);
}

LLVMValueRef incoming_value(LLVMValueRef phi, const struct node *from) {
  unsigned index = 0;
  while (LLVMGetIncomingBlock(phi, index) != from->block)
    index++;
  return LLVMGetIncomingValue(phi, index);
}

bool is_in_arguments(LLVMValueRef value) {
  if (LLVMIsALoadInst(value) && is_plain_access(value))
    value = LLVMGetOperand(value, 0);
  for (; LLVMIsAGetElementPtrInst(value); value = LLVMGetOperand(value, 0))
    for (int i = 1; i < LLVMGetNumOperands(value); i++)
      if (!LLVMIsAConstantInt(LLVMGetOperand(value, i)))
        return false;
  return LLVMIsAArgument(value);
}
