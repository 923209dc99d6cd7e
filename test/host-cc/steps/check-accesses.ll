; An access is checked against the base of its address, unless it plainly lies within a variable.
; RUN: offramp-cc --run-step=check-accesses %s | FileCheck %s --implicit-check-not="call void @__offramp"

; CHECK-LABEL: define void @k.unpack(
; CHECK: call void @__offramp_check_private_access(i64 %{{.*}}, i64 4, i64 16,
; CHECK-NEXT: load i32, ptr %chosen
; CHECK: call void @__offramp_check_access(ptr %moving, i64 4, ptr %data, ptr %
; CHECK-NEXT: store i32 %value, ptr %moving
define void @k.unpack(ptr %arguments) {
entry:
  %array = alloca [4 x i32]
  %data = load ptr, ptr %arguments
  %second = getelementptr i8, ptr %arguments, i64 8
  %index = load i64, ptr %second
  %last = getelementptr [4 x i32], ptr %array, i64 0, i64 3
  store i32 1, ptr %last
  %chosen = getelementptr i32, ptr %array, i64 %index
  %value = load i32, ptr %chosen
  %end = getelementptr i32, ptr %data, i64 %index
  br label %loop
loop:
  %moving = phi ptr [ %data, %entry ], [ %next, %loop ]
  store i32 %value, ptr %moving
  %next = getelementptr i32, ptr %moving, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
