; Each region becomes a function of one item, which finds what is live in the plan's buffers.
; RUN: offramp-cc --run-step=regions %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)
declare void @__offramp_barrier()

; CHECK-LABEL: define void @k.region1(
; CHECK: call i32 @__offramp_id(i32 13)
; CHECK: call ptr @__offramp_buffer(i32 [[SAVED:[0-9]+]])
; CHECK: store float
; CHECK: store i32 2, ptr
; CHECK-LABEL: define void @k.region2(
; CHECK: call ptr @__offramp_buffer(i32 [[SAVED]])
; CHECK: load float
; CHECK-NOT: switch
; CHECK: ret void
define void @k.unpack(ptr %arguments) {
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %mine = getelementptr float, ptr %data, i32 %x
  %value = load float, ptr %mine
  call void @__offramp_barrier()
  switch i32 %x, label %done [ i32 1, label %one
                               i32 7, label %other ]
one:
  store float %value, ptr %data
  br label %done
other:
  store volatile float %value, ptr %mine
  br label %done
done:
  ret void
}
