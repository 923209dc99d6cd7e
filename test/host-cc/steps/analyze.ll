; What varies between items, and where they part and join again.
; RUN: offramp-cc --run-step=analyze %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)
declare void @__offramp_barrier()

; CHECK-LABEL: kernel joins{{$}}
; CHECK-NEXT: node 0 (entry), next 1 2, post-dominator 2{{$}}
; CHECK-NEXT: %x = {{.*}} ; varying, recomputed
; CHECK-NEXT: %group = {{.*}} ; uniform, recomputed
; CHECK-NEXT: %square = {{.*}} ; varying, recomputed
; CHECK: node 1 (some), next 2, post-dominator 2, divergent
; CHECK-NEXT: node 2 (all), next 3, join, barrier, cut
; CHECK-NEXT: %which = {{.*}} ; varying
define void @joins.unpack(ptr %arguments) {
entry:
  %x = call i32 @__offramp_id(i32 0)
  %group = call i32 @__offramp_id(i32 3)
  %square = mul i32 %x, %x
  %is_low = icmp ult i32 %square, %group
  br i1 %is_low, label %some, label %all
some:
  br label %all
all:
  %which = phi i32 [ 0, %entry ], [ 1, %some ]
  call void @__offramp_barrier()
  ret void
}

; CHECK-LABEL: kernel parts, divergent barriers
define void @parts.unpack(ptr %arguments) {
  %x = call i32 @__offramp_id(i32 0)
  %is_first = icmp eq i32 %x, 0
  br i1 %is_first, label %one, label %other
one:
  call void @__offramp_barrier()
  ret void
other:
  call void @__offramp_barrier()
  ret void
}

; CHECK-LABEL: kernel races{{$}}
; CHECK: %before = {{.*}} ; uniform, racy
; CHECK: %after = {{.*}} ; uniform{{$}}
@shared = global i32 0
define void @races.unpack(ptr %arguments) {
  %before = load i32, ptr @shared
  store i32 %before, ptr @shared
  call void @__offramp_barrier()
  %after = load i32, ptr @shared
  ret void
}
