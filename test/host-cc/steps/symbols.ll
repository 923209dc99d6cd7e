; Only the user's variables stay visible, and a function that no kernel uses goes.
; RUN: offramp-cc --run-step=symbols %s | FileCheck %s

; CHECK: @table = protected constant i32 7, section ".data.constants"
@table = constant i32 7

; CHECK-NOT: @unused
define void @unused() {
  ret void
}

; CHECK: define internal void @helper()
define void @helper() {
  ret void
}

; CHECK: define void @k.unpack(
define void @k.unpack(ptr %arguments) {
  call void @helper()
  ret void
}
