; A math call names glibc's vector forms, for the widths that its function is compiled for.
; RUN: offramp-cc --run-step=vector-math %s | FileCheck %s

declare float @llvm.sin.f32(float)

; CHECK: call float @llvm.sin.f32(float %x) [[FORMS:#[0-9]+]]
; CHECK: attributes [[FORMS]] = { "vector-function-abi-variant"=
; CHECK-SAME: "_ZGV_LLVM_N4v_llvm.sin.f32(_ZGVbN4v_sinf),_ZGV_LLVM_N8v_llvm.sin.f32(_ZGVdN8v_sinf)"
define float @wave(float %x) "target-features"="+sse2,+avx2" {
  %y = call float @llvm.sin.f32(float %x)
  ret float %y
}
