; What has a barrier is inlined even if it is noinline or is called through a pointer.
; RUN: offramp-cc --run-step=inlining %s | FileCheck %s

declare void @__offramp_barrier()
@pointer = global ptr @waits

; CHECK: define internal void @waits() [[ALWAYS:#[0-9]+]]
define internal void @waits() noinline {
  call void @__offramp_barrier()
  ret void
}

; CHECK: define internal void @plain() [[NEVER:#[0-9]+]]
define internal void @plain() noinline {
  ret void
}

; CHECK: define void @k.unpack(
; CHECK: icmp eq ptr [[CALLEE:%.*]], @waits
; CHECK: call void @waits()
; CHECK: call void [[CALLEE]]()
define void @k.unpack(ptr %arguments) {
  call void @plain()
  %callee = load ptr, ptr @pointer
  call void %callee()
  ret void
}

; CHECK-DAG: attributes [[ALWAYS]] = { alwaysinline }
; CHECK-DAG: attributes [[NEVER]] = { noinline }
