// Usage: run_kernels FILE wrong|right KERNEL...
// Launches each kernel with 2 groups of 64 items and 256 bytes of dynamic local memory. It gets 128
// words of zeros, a second such allocation, and whether to make its mistake.
#include "cases.h"

enum { SIZE = 128 * sizeof(unsigned) };

int main(int count, char **arguments) {
  start(arguments);
  struct {
    void *data, *more;
    int is_wrong;
  } given = {allocate(OL_ALLOC_TYPE_DEVICE, SIZE), allocate(OL_ALLOC_TYPE_DEVICE, SIZE), is_wrong};
  for (int i = 3; i < count; i++) {
    if (is_wrong)
      fprintf(stderr, "case %s\n", arguments[i]);
    MUST(olMemFill(NULL, given.data, 1, "", SIZE));
    MUST(olMemFill(NULL, given.more, 1, "", SIZE));
    if (strcmp(arguments[i], "stale_pointer") == 0) { // which it finds in `more`
      void *block = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
      MUST(olMemcpy(NULL, given.more, device, is_wrong ? &block : &given.data, host, sizeof block));
      MUST(olMemFree(block));
    }
    show(launch_with(NULL, arguments[i], &given, sizeof given,
                     (ol_kernel_launch_size_args_t){1, {2, 1, 1}, {64, 1, 1}, 256}));
  }
  MUST(olMemFree(given.data));
  MUST(olMemFree(given.more));
  MUST(olDestroyProgram(program));
  if (is_wrong)
    fputs("the end\n", stderr);
  MUST(olShutDown());
}
