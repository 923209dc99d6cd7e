; A checked kernel's entry gives its description, with the program's variables.
; RUN: offramp-cc --run-step=check-entries %s | FileCheck %s

; CHECK: constant [1 x { ptr, ptr, i64, i64 }] [{ ptr, ptr, i64, i64 } { ptr @{{[0-9]+}}, ptr @table, i64 12, i64 0 }]
@table = global [3 x i32] zeroinitializer

; CHECK: [[DESCRIPTION:@[0-9]+]] = private constant { i64, ptr, {{.*}} { i64 88, ptr @k.unpack,
; CHECK: define protected ptr @k.kernel()
; CHECK-NEXT: ret ptr [[DESCRIPTION]]
define void @k.unpack(ptr %arguments) {
  ret void
}
