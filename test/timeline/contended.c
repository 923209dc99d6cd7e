// A child that inherits the variable, and a limit on file size, each give a warning and leave the
// trace valid.
// RUN: %client %s -o %t
// RUN: env OFFRAMP_PROFILE=%t.json %t %t 2>&1 | FileCheck %s --check-prefix=CHILD
// RUN: python3 %S/Inputs/summarize.py %t.json | grep olMemFree | count 5000
// RUN: sh -c 'ulimit -f 400 && OFFRAMP_PROFILE=%t.json exec %t' 2>&1 | FileCheck %s
// RUN: python3 %S/Inputs/summarize.py %t.json | grep olMemFree
// CHILD: offramp: cannot write the profile {{.*}}: another process is writing it
// CHECK: offramp: cannot write the profile {{.*}}: File too large
#include <offload/OffloadAPI.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (olInit())
    return 1;
  for (int i = 0; i < 5000; i++)
    olMemFree(NULL);
  return argc > 1 && system(argv[1]) != 0;
}
