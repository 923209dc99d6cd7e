// A liboffload that tells which GPUs it may use, and then fails to start.
#include <stdio.h>
#include <stdlib.h>

const void *olInit(void) {
  const char *cuda = getenv("CUDA_VISIBLE_DEVICES"), *rocr = getenv("ROCR_VISIBLE_DEVICES");
  fprintf(stderr, "visible: %s and %s\n", cuda ? cuda : "all", rocr ? rocr : "all");
  return "an error";
}
