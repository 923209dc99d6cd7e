; The support code defines what the module lacks, and leaves the user's own definitions alone.
; RUN: offramp-cc --run-step=support %s | FileCheck %s

; CHECK: define void @abort()
; CHECK-NEXT: ret void
define void @abort() {
  ret void
}

; CHECK: define {{.*}} @__offramp_is_local(
declare i1 @__offramp_is_local(ptr)
