; With no source lines, any way to the end of a kernel counts as a `return`.
; test/check/meetings.cpp has the statements.
; RUN: offramp-cc --run-step=check-returns %s | FileCheck %s

declare void @__offramp_barrier()

define internal void @k.item() {
  call void @__offramp_barrier()
  ret void
}

; CHECK-LABEL: define void @k.unpack(
; CHECK-NEXT: call void @k.item()
; CHECK-NEXT: call void @__offramp_check_returns()
define void @k.unpack(ptr %arguments) {
  call void @k.item()
  ret void
}
