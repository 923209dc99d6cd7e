; The shapes of values in a vector, where its lanes part, and how each access is done.
; RUN: offramp-cc --run-step=vectors %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)

; CHECK-LABEL: kernel accesses, whole
; CHECK-NEXT: region 1, width 32, piece 16
; CHECK-DAG: @__offramp_id(i32 1){{.*}} ; stride 0{{$}}
; CHECK-DAG: @llvm.smin.i32({{.*}} ; stride 1, guessed
; CHECK-DAG: load i32, {{.*}} ; varying, contiguous
; CHECK-DAG: load float, {{.*}} ; varying, gather
; CHECK-DAG: store float {{.*}} ; varying, grouped
; CHECK-DAG: store float {{.*}} ; varying, strided
; CHECK-LABEL: kernel accesses, padded
; CHECK-NEXT: region 1, width 16, piece 8
; CHECK-LABEL: kernel accesses, scalar
define void @accesses.unpack(ptr %arguments) "target-features"="+avx2" {
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %y = call i32 @__offramp_id(i32 1)
  %clamped = call i32 @llvm.smin.i32(i32 %x, i32 %y)
  %from = getelementptr i32, ptr %data, i32 %clamped
  %index = load i32, ptr %from
  %entry = getelementptr float, ptr %data, i32 %index
  %value = load float, ptr %entry
  %pair = getelementptr [2 x float], ptr %data, i32 %x
  %second = getelementptr float, ptr %pair, i32 1
  store float %value, ptr %pair
  store float 1.0, ptr %second
  ret void
}

; The counter is uniform in the loop, and varies after it, since lanes leave in different rounds.
; CHECK-LABEL: kernel search, whole
; CHECK: divergent loop
; CHECK-NEXT: phi i32 {{.*}} ; uniform
; CHECK: parts lanes
; CHECK: join
; CHECK-NEXT: phi i32 {{.*}} ; varying
define void @search.unpack(ptr %arguments) {
entry:
  %data = load ptr, ptr %arguments
  %x = call i32 @__offramp_id(i32 0)
  %mine = getelementptr i32, ptr %data, i32 %x
  %start = load i32, ptr %mine
  br label %head
head:
  %count = phi i32 [ 0, %entry ], [ %next, %head ]
  %next = add i32 %count, 1
  %left = lshr i32 %start, %count
  %more = icmp ne i32 %left, 0
  br i1 %more, label %head, label %done
done:
  store i32 %count, ptr %mine
  ret void
}

; It varies after an exit that the lanes which are left agree on, too.
; CHECK-LABEL: kernel limited, whole
; CHECK: divergent loop
; CHECK-COUNT-2: node {{.*}} join, partial
; CHECK-LABEL: kernel limited, padded
define void @limited.unpack(ptr %arguments) {
entry:
  %data = load ptr, ptr %arguments
  %limit = load i32, ptr %data
  %x = call i32 @__offramp_id(i32 0)
  %mine = getelementptr i32, ptr %data, i32 %x
  br label %head
head:
  %count = phi i32 [ 0, %entry ], [ %next, %body ]
  %is_last = icmp eq i32 %count, %limit
  br i1 %is_last, label %spent, label %body
body:
  %next = add i32 %count, 1
  store i32 %next, ptr %mine
  %more = icmp ne i32 %next, %x
  br i1 %more, label %head, label %found
spent:
  %twice = mul i32 %count, %count
  store i32 %twice, ptr %data
  ret void
found:
  store i32 %next, ptr %mine
  ret void
}

; CHECK-LABEL: kernel locks, whole
; CHECK-NEXT: region 1, scalar: an item may wait here for another
; CHECK-NEXT: region 2, width
declare void @__offramp_barrier()
define void @locks.unpack(ptr %arguments) {
entry:
  %lock = load ptr, ptr %arguments
  br label %spin
spin:
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  %is_taken = icmp ne i32 %old, 0
  br i1 %is_taken, label %spin, label %done
done:
  store atomic i32 0, ptr %lock release, align 4
  call void @__offramp_barrier()
  ret void
}
