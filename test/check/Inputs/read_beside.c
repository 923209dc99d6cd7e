// Usage: read_beside FILE right KERNEL...
// Launches each kernel, and says which of its two allocations a copy may read before the sync.
#include "cases.h"

enum { SIZE = 128 * sizeof(unsigned) };

static const char *use_of(const void *block) {
  char copy[SIZE];
  return olMemcpy(NULL, copy, host, block, device, SIZE) ? "written" : "read";
}

int main(int count, char **arguments) {
  start(arguments);
  ol_queue_handle_t queue;
  MUST(olCreateQueue(device, &queue));
  struct {
    void *data, *more;
    int is_wrong;
  } given = {allocate(OL_ALLOC_TYPE_DEVICE, SIZE), allocate(OL_ALLOC_TYPE_DEVICE, SIZE), false};
  for (int i = 3; i < count; i++) {
    MUST(launch_with(queue, arguments[i], &given, sizeof given,
                     (ol_kernel_launch_size_args_t){1, {1, 1, 1}, {64, 1, 1}, 0}));
    fprintf(stderr, "%s: data is %s, more is %s\n", arguments[i], use_of(given.data),
            use_of(given.more));
    MUST(olSyncQueue(queue));
  }
}
