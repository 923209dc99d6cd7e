; A function that was not inlined asks the support code for its ids and its local memory.
; RUN: offramp-cc --run-step=outlined %s | FileCheck %s

declare i32 @__offramp_id(i32)
declare ptr @__offramp_local(i32)

; CHECK-LABEL: define void @helper()
; CHECK-NEXT: %y = call i32 @__offramp_outlined_id(i32 1)
; CHECK-NEXT: %tile = call ptr @__offramp_outlined_local(i32 2)
define void @helper() {
  %y = call i32 @__offramp_id(i32 1)
  %tile = call ptr @__offramp_local(i32 2)
  store i32 %y, ptr %tile
  ret void
}
