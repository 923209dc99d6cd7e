// Usage: values FILE X Y Z BLOCKS [EXPECTED]
// Runs each kernel of FILE on every device, and compares what it notes with the lines of EXPECTED.
// A launch of MOST_THREADS is cooperative.
// Without that file, it prints such lines for the first device.
#include "read_whole.h"
#include "record.h"

#include "../../../examples/common.h"

#include <string.h>

static struct {
  ol_kernel_launch_size_args_t shape;
  size_t threads;
  const char *expected;
  ol_device_handle_t device;
  struct record *records;
} job;

static bool launch(ol_symbol_handle_t kernel, void *unused) {
  (void)unused;
  bool is_cooperative = job.threads == MOST_THREADS;
  ol_kernel_launch_prop_t properties[] = {
      {OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, &is_cooperative}, {0}};
  CHECK(olLaunchKernelWithArgArray(NULL, job.device, kernel, &job.shape, properties, 1,
                                   (void *[]){(void *)&job.records}, (size_t[]){sizeof(void *)}));
  return true;
}

// Real numbers of one sign are in the order of their bits.
static bool is_near(const struct record *record, unsigned long long a, unsigned long long b) {
  unsigned bits = record->real_bits ? record->real_bits : 64;
  for (unsigned at = 0; at < 64; at += bits) {
    unsigned long long mask = ~0ULL >> (64 - bits), x = a >> at & mask, y = b >> at & mask;
    if ((x < y ? y - x : x - y) > record->tolerance)
      return false;
  }
  return true;
}

// A line has an expression, a tab and each thread's value. "=" repeats the value before it.
static void print(const struct record *record) {
  printf("%s\t", record->expression);
  for (size_t i = 0; i < job.threads; i++)
    printf(i && record->values[i] == record->values[i - 1] ? "=" : " %llx", record->values[i]);
  putchar('\n');
}

static bool compare(const char *device, const struct record *record, const char *line) {
  size_t length = strlen(record->expression), wrong = 0;
  if (strncmp(line, record->expression, length) != 0 || line[length] != '\t') {
    printf("%s: no values are recorded for %s\n", device, record->expression);
    return false;
  }
  char *rest = (char *)line + length + 1;
  unsigned long long value = 0;
  for (size_t i = 0; i < job.threads; i++) {
    value = *rest == '=' ? (rest++, value) : strtoull(rest, &rest, 16);
    if (!is_near(record, record->values[i], value) && wrong++ < 4)
      printf("%s: thread %zu: %s is %llx, and not %llx\n", device, i, record->expression,
             record->values[i], value);
  }
  return !wrong;
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  (void)host;
  const size_t size = MOST_RECORDS * sizeof *job.records;
  job.device = device;
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, size, (void **)&job.records));
  memset(job.records, 0, size);
  CHECK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_KERNEL, launch, NULL));
  const char *line = job.expected;
  size_t count = 0, right = 0;
  for (struct record *record = job.records; record < job.records + MOST_RECORDS; record++) {
    if (!*record->expression)
      continue;
    // Preprocessors differ in where they leave blanks.
    for (char *blank; (blank = strchr(record->expression, ' '));)
      memmove(blank, blank + 1, strlen(blank));
    count++;
    if (!line) {
      print(record);
      continue;
    }
    right += compare(name, record, line);
    line += strcspn(line, "\n");
    line += *line != 0;
  }
  CHECK(olMemFree(job.records));
  if (!line)
    exit(EXIT_SUCCESS);
  printf("%s: %zu of %zu expressions are right%s\n", name, right, count,
         *line ? ", and more are recorded" : "");
  return right == count && !*line;
}

int main(int argc, char **argv) {
  if (argc < 6)
    return 2;
  uint32_t numbers[4];
  for (int i = 0; i < 4; i++)
    numbers[i] = (uint32_t)strtoul(argv[i + 2], NULL, 10);
  job.shape = (ol_kernel_launch_size_args_t){.GroupSize = {numbers[0], numbers[1], numbers[2]},
                                             .NumGroups = {numbers[3], 1, 1}};
  job.threads = (size_t)numbers[0] * numbers[1] * numbers[2] * numbers[3];
  size_t size;
  job.expected = argc > 6 ? read_whole(argv[6], &size) : NULL;
  const char *file = read_whole(argv[1], &size);
  return run_on_every_device(&(struct example){file, size, run});
}
