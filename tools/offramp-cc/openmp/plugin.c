// A plugin for clang, which openmp.cfg loads into the front end. The driver has no way to
// put another program in place of that, so this hands the job on to offramp-cc once it is done.
// It uses nothing of clang's, and so serves every version.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char **command;

static void hand_on(int status, void *unused) {
  (void)unused;
  Dl_info self;
  char *tool;
  if (status || !dladdr((void *)&command, &self) ||
      asprintf(&tool, "%.*s/clang-front-end", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
               self.dli_fname) < 0)
    return;
  fflush(NULL);
  command[0] = tool;
  execv(tool, command);
  perror(tool);
  _exit(EXIT_FAILURE);
}

static bool has_word(const char *word) {
  for (char **at = command; *at; at++)
    if (!strcmp(*at, word))
      return true;
  return false;
}

// A driver starts its own program as the front end.
static bool is_child_of_itself(void) {
  char parent[32];
  struct stat own, its;
  snprintf(parent, sizeof parent, "/proc/%d/exe", getppid());
  return !stat("/proc/self/exe", &own) && !stat(parent, &its) && own.st_ino == its.st_ino &&
         own.st_dev == its.st_dev;
}

// glibc passes a constructor the program's arguments. A long command is in a file, after '@'.
__attribute__((constructor)) static void start(int count, char **arguments) {
  command = arguments;
  bool may_be_for_host = (has_word("-emit-llvm-bc") && !has_word("-fopenmp-is-target-device")) ||
                         (count == 2 && *arguments[1] == '@');
  if (may_be_for_host && is_child_of_itself())
    on_exit(hand_on, NULL);
}
