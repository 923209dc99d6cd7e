; Marked functions are inlined, and a grid-stride loop gets a counter that all items share.
; RUN: offramp-cc --run-step=simplify %s | FileCheck %s

declare i32 @__offramp_id(i32)

; CHECK-NOT: @first
define internal i32 @first() alwaysinline {
  %x = call i32 @__offramp_id(i32 0)
  ret i32 %x
}

; CHECK: define void @k.unpack(
; CHECK: [[X:%.*]] = call i32 @__offramp_id(i32 0)
; CHECK: [[SHARED:%.*]] = phi i32 [ 0,
; CHECK-NEXT: [[I:%.*]] = add i32 [[X]], [[SHARED]]
; CHECK-NEXT: icmp {{.*}}ult i32 [[I]], 1000
define void @k.unpack(ptr %arguments) {
entry:
  %out = load ptr, ptr %arguments
  %start = call i32 @first()
  %width = call i32 @__offramp_id(i32 6)
  br label %head
head:
  %i = phi i32 [ %start, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, 1000
  br i1 %more, label %body, label %done
body:
  %at = getelementptr i32, ptr %out, i32 %i
  store i32 1, ptr %at
  %next = add i32 %i, %width
  br label %head
done:
  ret void
}
