#include "core/check/hints.h"

#include "core/check/report.h"

#include <string.h>
#include <unistd.h>

static int refusal;

static void tell_of_refusal(void) {
  static bool has_told;
  if (refusal && !has_told)
    report_note(phrase("host code that reads a result before its sync gets old bytes but no "
                       "report, since perf_event_open failed (%s); it needs "
                       "kernel.perf_event_paranoid=2, and --cap-add=PERFMON in Docker",
                       strerror(refusal))
                    .text);
  has_told |= refusal != 0;
}

void hints_note_refusal(int error) {
  bool is_first = !refusal;
  refusal = error;
  if (is_first && isatty(STDERR_FILENO))
    tell_of_refusal();
}

void hints_after_failure(bool holds_a_result) {
  if (holds_a_result)
    report_note("the program ends without having waited for a result, which OFFRAMP_CHECK=1 is "
                "holding back; host code that read it got old bytes, so sync that queue first");
  tell_of_refusal();
}
