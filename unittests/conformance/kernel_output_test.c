// printf and assert in kernels.
#include "harness.h"
#include "kernel_library.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// The caller frees the text. The file is closed.
static char *text_of(int file) {
  size_t size = (size_t)lseek(file, 0, SEEK_END);
  char *text = calloc(1, size + 1);
  assert_non_null(text);
  assert_int_equal(pread(file, text, size, 0), size);
  close(file);
  return text;
}

// Returns a copy of what the stream was before. Without its streams, no test could report.
static int redirect(int stream, int file) {
  int before = dup(stream);
  if (before < 0 || file < 0 || dup2(file, stream) < 0)
    abort();
  return before;
}

// What has reached standard output and standard error, with no further flush, by the time that a
// sync returns.
static char *output_of(const char *name, const void *arguments, size_t size, uint32_t groups,
                       uint32_t items) {
  ol_symbol_handle_t symbol = kernel(name);
  ol_kernel_launch_size_args_t shape = grid(groups, items);
  int file = memfd_create("output", 0);
  fflush(stdout);
  int saved_output = redirect(STDOUT_FILENO, file), saved_error = redirect(STDERR_FILENO, file);
  ol_result_t launched = olLaunchKernel(queue, device, symbol, arguments, size, &shape);
  ol_result_t synced = olSyncQueue(queue);
  close(redirect(STDOUT_FILENO, saved_output));
  close(redirect(STDERR_FILENO, saved_error));
  close(saved_output);
  close(saved_error);
  OK(launched);
  OK(synced);
  return text_of(file);
}

TEST(printf_formats_as_the_c_library_does) {
  char expected[512], *output = output_of("print_every_conversion", NULL, 0, 1, 1);
  snprintf(expected, sizeof expected, EVERY_CONVERSION);
  assert_string_equal(output, expected);
  free(output);
}

TEST(printf_keeps_the_lines_of_10000_items_whole) {
  enum { GROUPS = 100, ITEMS = 100, COUNT = GROUPS * ITEMS };
  char *text = memcpy(allocate(OL_ALLOC_TYPE_HOST, 8), "%d text", 8);
  char *output = output_of("print_item", (void *)&text, sizeof text, GROUPS, ITEMS), *rest = output;
  bool seen[COUNT] = {0};
  for (size_t i = 0; i < COUNT; i++) {
    const char *line = strsep(&rest, "\n");
    assert_non_null(rest);
    size_t item = strtoul(line + strcspn(line, " "), NULL, 10);
    char expected[64];
    snprintf(expected, sizeof expected, "item %zu has %.1f and %s", item, (double)item / 2, text);
    assert_string_equal(line, expected);
    assert_true(item < COUNT && !seen[item]);
    seen[item % COUNT] = true;
  }
  assert_string_equal(rest, "");
  free(output);
}

TEST(printf_counts_the_lines_that_do_not_fit) {
  enum { GROUPS = 40, ITEMS = 64, LENGTH = 4000 }; // 10 MB
  if (device == host)
    SKIP("the host's output has no bound");
  char line[LENGTH + 1] = "", *text = allocate(OL_ALLOC_TYPE_DEVICE, sizeof line);
  OK(olMemcpy(queue, text, device, memset(line, 'x', LENGTH), host, sizeof line));
  char *output = output_of("print_item", (void *)&text, sizeof text, GROUPS, ITEMS), *rest = output;
  size_t printed = 0, lost = 0;
  for (const char *next; (next = strsep(&rest, "\n")) && rest;)
    if (strstr(next, "printf calls was lost"))
      lost += strtoul(strpbrk(next, "0123456789"), NULL, 10);
    else
      printed += strcmp(next + strcspn(next, "x"), line) == 0;
  free(output);
  assert_in_range(printed, GROUPS * ITEMS / 2, GROUPS * ITEMS);
  assert_int_equal(printed + lost, GROUPS * ITEMS);

  output = output_of("print_item", (void *)&text, sizeof text, 1, 1);
  assert_int_equal(strlen(output), strlen("item 0 has 0.0 and \n") + LENGTH);
  free(output);
}

TEST(an_assertion_that_holds_is_silent) {
  char *output =
      output_of("assert_index_differs", &(uint32_t){UINT32_MAX}, sizeof(uint32_t), 4, 32);
  assert_string_equal(output, "");
  free(output);
}

// A failed assertion ends a GPU's use for the process, so it happens in a copy of this one.
#define IN_CHILD "OFFRAMP_TEST_FAILS_ASSERTION"

static void fail_assertion(void) {
  ol_kernel_launch_size_args_t shape = grid(4, 32);
  uint32_t forbidden = 2 * 32 + 5;
  ol_result_t result = olLaunchKernel(queue, device, kernel("assert_index_differs"), &forbidden,
                                      sizeof forbidden, &shape);
  result = result ? result : olSyncQueue(queue);
  _exit(result && result->Code == OL_ERRC_BACKEND_FAILURE ? EXIT_SUCCESS : EXIT_FAILURE);
}

TEST(a_failed_assertion_says_where_and_fails_the_command) {
  if (getenv(IN_CHILD))
    fail_assertion();
  kernel("assert_index_differs"); // a device that cannot run it is skipped here
  char platform[64];
  OK(olGetPlatformInfo(INFO(ol_platform_handle_t, olGetDeviceInfo, device, OL_DEVICE_INFO_PLATFORM),
                       OL_PLATFORM_INFO_NAME, sizeof platform, platform));
  char *command[] = {"/proc/self/exe", (char *)__func__, platform, NULL};
  int messages = memfd_create("messages", 0), status = -1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, messages, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
  size_t count = 0;
  while (environ[count])
    count++;
  char *environment[count + 2];
  environment[0] = IN_CHILD "=1";
  memcpy((void *)&environment[1], (void *)environ, (count + 1) * sizeof *environ);
  pid_t child = 0;
  assert_int_equal(posix_spawn(&child, *command, &actions, NULL, command, environment), 0);
  posix_spawn_file_actions_destroy(&actions);
  waitpid(child, &status, 0);

  char *text = text_of(messages);
  const char *place = strstr(text, "c_library.c:");
  bool is_right = status == 0 && place && strtol(strchr(place, ':') + 1, NULL, 10) > 0 &&
                  strstr(place, "assert_index_differs") &&
                  strstr(place, "group (2, 0, 0), item (5, 0, 0)") &&
                  strstr(place, "item_index() != forbidden");
  if (!is_right)
    print_error("the child ended with status %#x, and wrote:\n%s", (unsigned)status, text);
  free(text);
  assert_true(is_right);
}
