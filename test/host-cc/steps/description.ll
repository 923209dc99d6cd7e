; The image says what it is and which CPU features it needs, and keeps only the entries.
; RUN: offramp-cc --run-step=description %s | FileCheck %s

; CHECK: @offramp.cpu = protected constant {{.*}} c"avx2,\00", section "offramp"
; CHECK: @offramp.image = protected constant
; CHECK: @k.info = protected constant

; CHECK-NOT: @k.unpack
define void @k.unpack(ptr %arguments) {
  ret void
}

; CHECK: define protected i32 @k.kernel(
define protected i32 @k.kernel(ptr %arguments, ptr %launch) "target-features"="+avx2" {
  ret i32 0
}
