; A quotient is ORed with a zero that LLVM cannot see, unless the divisor is a constant.
; RUN: offramp-cc --run-step=divisions %s | FileCheck %s

; CHECK: @offramp.zero32 = private externally_initialized constant i32 0
; CHECK: %quotient = udiv i32 %a, %b
; CHECK-NEXT: [[ZERO:%.*]] = load i32, ptr @offramp.zero32
; CHECK-NEXT: [[HIDDEN:%.*]] = or i32 %quotient, [[ZERO]]
; CHECK-NEXT: %third = udiv i32 [[HIDDEN]], 3
; CHECK-NEXT: ret i32 %third
define i32 @divide(i32 %a, i32 %b) {
  %quotient = udiv i32 %a, %b
  %third = udiv i32 %quotient, 3
  ret i32 %third
}
