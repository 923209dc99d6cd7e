// Names stay text, and the file is whole after an exit without olShutDown.
// RUN: echo 'void odd(void) {}' | clang -x c -c -fPIC - -o %t.o
// RUN: llvm-objcopy --redefine-sym 'odd=say "hi"\ é' %t.o
// RUN: clang -shared -fuse-ld=lld %t.o -o %t.so
// RUN: %client %s -o %t
// RUN: env OFFRAMP_PROFILE=%t.json %t < %t.so
// RUN: python3 %S/Inputs/summarize.py %t.json > %t.txt
// RUN: FileCheck %s < %t.txt
// RUN: grep 'Queue 1.*say' %t.txt | count 2000
// CHECK: [Queue 1: {{.*}}] 'say "hi"\\ \xe9'
// CHECK-SAME: {"function": "two\nlines", "file": "bad?.c", "line": 7,
// CHECK: 'olMemFree' {"error": "validation failure: NULL == Address"}
// RUN: grep -q '"xéé' %t.json
#include <offload/OffloadAPI.h>
#include <stdio.h>

int main(void) {
  static char file[1 << 20];
  size_t size = fread(file, 1, sizeof file, stdin);
  ol_device_handle_t host;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  if (olInit() || olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
      olCreateProgram(host, file, size, &program) ||
      olGetSymbol(program, "say \"hi\"\\ é", OL_SYMBOL_KIND_KERNEL, &kernel) ||
      olCreateQueue(host, &queue))
    return 1;
  ol_kernel_launch_size_args_t grid = {1, {1, 1, 1}, {1, 1, 1}, 0};
  ol_code_location_t location = {"two\nlines", "bad\xff.c", 7, 1};
  for (int i = 0; i < 2000; i++)
    olLaunchKernelWithCodeLoc(queue, host, kernel, NULL, 0, &grid, &location);
  ol_event_handle_t timed; // a command that has no slice
  olCreateEventWithFlags(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &timed);
  olSyncQueue(queue);
  olMemFree(NULL);
  static char cut[9002] = "x"; // too long, and its characters start at odd bytes
  for (size_t i = 1; i + 2 < sizeof cut; i += 2)
    snprintf(cut + i, 3, "é");
  olSyncQueueWithCodeLoc(queue, &(ol_code_location_t){cut, "", 1, 1});
}
