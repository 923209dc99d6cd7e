; A kernel gets an item function, which reads each parameter where a C struct would have it.
; RUN: offramp-cc --run-step=kernels %s | FileCheck %s
target datalayout = "e-i64:64"

; CHECK: define void @fill.item(i8 %tag, ptr %out)
define spir_kernel void @fill(i8 %tag, ptr %out) {
  store i8 %tag, ptr %out
  ret void
}

; CHECK: define void @fill.unpack(ptr {{.*}}dereferenceable(16) %0)
; CHECK: [[TAG:%.*]] = load i8
; CHECK-NEXT: [[AT:%.*]] = getelementptr inbounds i8, ptr %0, i64 8
; CHECK-NEXT: [[OUT:%.*]] = load ptr, ptr [[AT]]
; CHECK-NEXT: call void @fill.item(i8 [[TAG]], ptr [[OUT]])
