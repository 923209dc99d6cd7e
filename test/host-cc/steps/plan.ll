; A loop that all items go round together is cut, but not in narrow groups.
; RUN: offramp-cc --run-step=plan %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)

; CHECK-LABEL: kernel sum{{$}}
; CHECK: node 1 (head), next 2, loop head, cut
; CHECK: region 1, nodes 0 1,
; CHECK-NEXT: region 2, nodes {{[0-9 ]+}}, uniform branch 2,
; CHECK-NEXT: live: %row = phi
; CHECK-NEXT: live: %sum = phi
; CHECK-LABEL: kernel sum in narrow groups
; CHECK: node 1 (head), next 2, loop head{{$}}
; CHECK: region 1
; CHECK-NOT: region 2
define void @sum.unpack(ptr %arguments) {
entry:
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %column = getelementptr float, ptr %data, i32 %x
  br label %head
head:
  %row = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi float [ 0.0, %entry ], [ %larger, %body ]
  %more = icmp ult i32 %row, 4096
  br i1 %more, label %body, label %done
body:
  %at = getelementptr float, ptr %column, i32 %row
  %value = load float, ptr %at
  %larger = fadd float %sum, %value
  %next = add i32 %row, 64
  br label %head
done:
  store float %sum, ptr %column
  ret void
}

; A bounds check is a guard, and the rows of a tile are prefetched.
; CHECK-LABEL: kernel tile{{$}}
; CHECK: region 1, nodes {{[0-9 ]+}}, guards 0,
; CHECK-NEXT: prefetch: %at =
define void @tile.unpack(ptr %arguments) {
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %y = call i32 @__offramp_id(i32 1)
  %group = call i32 @__offramp_id(i32 3)
  %left = mul i32 %group, 16
  %column = add i32 %left, %x
  %is_inside = icmp ult i32 %column, 1000
  br i1 %is_inside, label %inside, label %done
inside:
  %at = getelementptr [1000 x float], ptr %data, i32 %y, i32 %column
  store float 0.0, ptr %at
  br label %done
done:
  ret void
}
