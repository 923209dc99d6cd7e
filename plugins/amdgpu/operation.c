#include "operation.h"

#include <stdlib.h>
#include <string.h>

ol_result_t operation_add(struct list *plan, enum operation_kind kind,
                          struct operation **out_operation) {
  struct operation *operation = malloc(sizeof *operation);
  if (!operation)
    return out_of_memory();
  *operation = (struct operation){.kind = kind, .references = 1};
  list_init(&operation->followers);
  list_init(&operation->fences);
  list_append(plan, &operation->link);
  *out_operation = operation;
  return OL_SUCCESS;
}

void operation_strip(struct operation *operation, struct parcel_store *store) {
  parcel_return(store, operation->arguments);
  parcel_return(store, operation->data);
  operation_release(operation->awaited);
  operation->arguments = operation->data = NULL;
  operation->awaited = NULL;
}

struct operation *operation_retain(struct operation *operation) {
  if (operation)
    operation->references++;
  return operation;
}

void operation_release(struct operation *operation) {
  if (operation && --operation->references == 0)
    free(operation);
}

void operation_set_hidden(struct operation *operation, enum hidden_argument name, uint64_t value) {
  const struct kernel_metadata *kernel = operation->dispatch.kernel;
  if (kernel->hidden[name].size) // both sides are little-endian
    memcpy(operation->arguments->bytes + kernel->hidden[name].offset, &value,
           kernel->hidden[name].size);
}
