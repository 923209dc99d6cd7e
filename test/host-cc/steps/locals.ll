; Each local variable gets a number, and every extern one is number 0, the dynamic memory.
; RUN: offramp-cc --run-step=locals %s | FileCheck %s

@tile = addrspace(3) global [4 x i32] undef
@dynamic = external addrspace(3) global [0 x i32]

; CHECK-LABEL: define void @copy()
; CHECK-DAG: [[TILE:%.*]] = call ptr @__offramp_local(i32 1)
; CHECK-DAG: [[TILE3:%.*]] = addrspacecast ptr [[TILE]] to ptr addrspace(3)
; CHECK-DAG: [[THIRD:%.*]] = getelementptr i8, ptr addrspace(3) [[TILE3]], i64 8
; CHECK-DAG: [[DYNAMIC:%.*]] = call ptr @__offramp_local(i32 0)
; CHECK-DAG: [[DYNAMIC3:%.*]] = addrspacecast ptr [[DYNAMIC]] to ptr addrspace(3)
; CHECK: %value = load i32, ptr addrspace(3) [[THIRD]]
; CHECK-NEXT: store i32 %value, ptr addrspace(3) [[DYNAMIC3]]
define void @copy() {
  %value = load i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 8)
  store i32 %value, ptr addrspace(3) @dynamic
  ret void
}
