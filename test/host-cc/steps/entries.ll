; Each side of a barrier is a loop over vectors or items, and a varying value crosses it in an array.
; RUN: offramp-cc --run-step=entries %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)
declare void @__offramp_barrier()

; CHECK-LABEL: define protected i32 @k.kernel(
; CHECK: [[SAVED:%.*]] = alloca [{{[0-9]+}} x float], align 64
; CHECK: %group = phi i32
; CHECK: %slot = phi i32
; CHECK: [[VALUES:%.*]] = load <16 x float>
; CHECK: [[PLACE:%.*]] = getelementptr float, ptr [[SAVED]]
; CHECK: store <16 x float> [[VALUES]], ptr [[PLACE]]
; CHECK-NOT: call void @__offramp_barrier
; CHECK: store float
define void @k.unpack(ptr %arguments) {
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %mine = getelementptr float, ptr %data, i32 %x
  %value = load float, ptr %mine
  call void @__offramp_barrier()
  %neighbour = getelementptr float, ptr %mine, i32 1
  store float %value, ptr %neighbour
  ret void
}
