// A plugin for clang, which openmp.cfg loads into the front end. The driver has no way to put
// another program in place of that, so this hands the job over to offramp-cc as it is loaded.
// It uses nothing of clang's, and so serves every version.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_word(char **command, const char *word) {
  for (char **at = command; *at; at++)
    if (!strcmp(*at, word))
      return true;
  return false;
}

// A driver starts its own program as the front end. One that offramp-cc starts does the job.
static bool is_child_of_itself(void) {
  char parent[32];
  struct stat own, its;
  snprintf(parent, sizeof parent, "/proc/%d/exe", getppid());
  return !stat("/proc/self/exe", &own) && !stat(parent, &its) && own.st_ino == its.st_ino &&
         own.st_dev == its.st_dev;
}

// glibc passes a constructor the program's arguments. A long command is in a file, after '@'.
__attribute__((constructor)) static void hand_over(int count, char **command) {
  static const char anchor;
  bool may_write_bitcode = has_word(command, "-emit-llvm-bc") || (count == 2 && *command[1] == '@');
  Dl_info self;
  if (!may_write_bitcode || !is_child_of_itself() || !dladdr(&anchor, &self))
    return;
  int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
  if (asprintf(&command[0], "%.*s/clang-front-end", folder, self.dli_fname) >= 0)
    execv(command[0], command);
  perror("offramp-cc");
  _exit(EXIT_FAILURE);
}
