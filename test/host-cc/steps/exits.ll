; A function exits by setting the item's status and returning, and its caller checks that status.
; RUN: offramp-cc --run-step=exits %s | FileCheck %s

declare void @__offramp_exit()

; CHECK-LABEL: define internal i32 @leave()
; CHECK-NEXT: call i32 @__offramp_set_status(i32 1)
; CHECK-NEXT: ret i32 0
define internal i32 @leave() {
  call void @__offramp_exit()
  unreachable
}

; CHECK-LABEL: define void @k.unpack(
; CHECK-NEXT: call i32 @leave()
; CHECK-NEXT: [[STATUS:%.*]] = call i32 @__offramp_set_status(i32 0)
; CHECK-NEXT: switch i32 [[STATUS]], label %[[EXITED:.*]] [
; CHECK-NEXT: i32 0, label
; CHECK-NEXT: i32 2, label %[[TRAPPED:.*]]
; CHECK: {{^}}[[EXITED]]:
; CHECK-NEXT: ret void
; CHECK: {{^}}[[TRAPPED]]:
; CHECK-NEXT: call void @llvm.trap()
define void @k.unpack(ptr %arguments) {
  %result = call i32 @leave()
  ret void
}
