#include "core/check/watchpoint.h"

#include "base/macros.h"

#include <asm/perf_regs.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The log is a page of counters, and a ring of one page. Hits that do not fit are dropped.
enum { PAGE = 4 * KIB, LOG_SIZE = 2 * PAGE, WORD = sizeof(uint64_t) };
// The words of a hit's record.
enum {
  RECORD_HEADER,
  RECORD_CODE,
  RECORD_ABI,
  RECORD_DX,
  RECORD_SI,
  RECORD_DI,
  RECORD_STACK_SIZE,
  RECORD_STACK_TOP
};

static bool open_armed(struct watchpoint *point, struct perf_event_attr *attributes) {
  int descriptor = (int)syscall(SYS_perf_event_open, attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (descriptor < 0)
    return false;
  void *log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (log == MAP_FAILED)
    close(descriptor);
  else
    *point = (struct watchpoint){log, descriptor, true};
  return point->log;
}

bool watchpoint_arm(struct watchpoint *point, uintptr_t address, unsigned size) {
  struct perf_event_attr attributes = {
      .type = PERF_TYPE_BREAKPOINT,
      .size = sizeof attributes,
      .bp_type = HW_BREAKPOINT_RW, // x86 has none for reads alone
      .bp_addr = address,
      .bp_len = size,
      .sample_period = 1,
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
      .sample_regs_user = 1 << PERF_REG_X86_DX | 1 << PERF_REG_X86_SI | 1 << PERF_REG_X86_DI,
      .sample_stack_user = WORD,
      .exclude_kernel = true,
      .exclude_hv = true};
  if (!point->log)
    return open_armed(point, &attributes);
  point->is_armed = ioctl(point->descriptor, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes) == 0;
  return point->is_armed;
}

static uint64_t word_of_record(const struct perf_event_mmap_page *log, size_t index) {
  return *(const uint64_t *)((const char *)log + PAGE + (log->data_tail + index * WORD) % PAGE);
}

bool watchpoint_take_hit(struct watchpoint *point, struct hit *out_hit) {
  struct perf_event_mmap_page *log = point->log;
  // Acquire and release are the ring's protocol.
  while (log && log->data_tail != __atomic_load_n(&log->data_head, __ATOMIC_ACQUIRE)) {
    union {
      uint64_t word;
      struct perf_event_header header;
    } first = {word_of_record(log, RECORD_HEADER)};
    *out_hit = (struct hit){(void *)word_of_record(log, RECORD_CODE),
                            (void *)word_of_record(log, RECORD_STACK_TOP),
                            {word_of_record(log, RECORD_DI), word_of_record(log, RECORD_SI),
                             word_of_record(log, RECORD_DX)}};
    __atomic_store_n(&log->data_tail, log->data_tail + first.header.size, __ATOMIC_RELEASE);
    if (first.header.type == PERF_RECORD_SAMPLE)
      return true;
  }
  return false;
}

void watchpoint_disarm(struct watchpoint *point) {
  if (point->is_armed)
    ioctl(point->descriptor, PERF_EVENT_IOC_DISABLE, 0);
  point->is_armed = false;
}

void watchpoint_close(struct watchpoint *point) {
  if (point->log) {
    munmap(point->log, LOG_SIZE);
    close(point->descriptor);
  }
  *point = (struct watchpoint){0};
}
