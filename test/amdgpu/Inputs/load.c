// Loads each file, and prints what its kernel `mark` writes, or why it cannot run.
#include "client.h"

int main(int argc, char **argv) {
  start();
  uint32_t *word;
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
  for (int i = 1; i < argc; i++) {
    ol_program_handle_t program;
    ol_result_t result = load(gpus[0], argv[i], &program);
    if (result || (result = launch(NULL, gpus[0], program, "mark", word)))
      printf("%s: %s\n", argv[i], result->Details);
    else
      printf("%s: %u\n", argv[i], *word);
  }
  MUST(olShutDown());
}
