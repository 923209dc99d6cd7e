; Meetings get their place in the program. Where the lane mask is asked for, lanes wait for each
; other at the end of a round.
; RUN: offramp-cc --run-step=check-builtins %s | FileCheck %s

declare i64 @__offramp_ballot(i64, i32)
declare void @__offramp_barrier()

; CHECK-LABEL: define void @k.unpack(
; CHECK: call i64 @__offramp_check_ballot(i64 0, i32 1, i64 [[#FIRST:]])
; CHECK: call void @__offramp_check_converge(i64 [[#mul(FIRST, 3)]])
; CHECK-NEXT: br i1
; CHECK: call void @__offramp_check_barrier(i64 [[#mul(FIRST, 4)]])
define void @k.unpack(ptr %arguments) {
  br label %loop
loop:
  %mask = call i64 @__offramp_ballot(i64 0, i32 1)
  %alone = icmp eq i64 %mask, 1
  br i1 %alone, label %exit, label %loop
exit:
  call void @__offramp_barrier()
  ret void
}
