; Regions, what is live between them, and where private arrays go.
; RUN: offramp-cc --run-step=plan %s | FileCheck %s

declare i32 @__offramp_id(i32) memory(none)
declare void @__offramp_barrier()
declare i64 @__offramp_ballot(i64, i32)

; CHECK-LABEL: kernel sum{{$}}
; CHECK: region 1, nodes 0 1 2 3 5
; CHECK-NEXT: region 2, nodes 4 1 2 3 5
; CHECK-NEXT: live: %row = phi
; CHECK-NEXT: private: %sums = {{.*}} ; interleaved
define void @sum.unpack(ptr %arguments) {
entry:
  %sums = alloca [8 x i32]
  br label %head
head:
  %row = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %row, 8
  br i1 %more, label %body, label %done
body:
  %at = getelementptr i32, ptr %sums, i32 %row
  store i32 1, ptr %at
  call void @__offramp_barrier()
  %next = add i32 %row, 1
  br label %head
done:
  ret void
}

; One item at a time, lanes stop at a lane operation, and last of all at the head of its loop.
; CHECK-LABEL: kernel vote, divergent barriers
; CHECK: node 1 (head), next 2, {{.*}}loop head, {{.*}}cut
; CHECK: node 2 (head), next 3, lane operation, cut
; CHECK: region 2, nodes 3 1 4
; CHECK: region 3, nodes 2{{$}}
; CHECK-LABEL: kernel vote in vectors
; CHECK: region 1
; CHECK-NOT: region 2
define void @vote.unpack(ptr %arguments) {
entry:
  %x = call i32 @__offramp_id(i32 0)
  br label %head
head:
  %votes = call i64 @__offramp_ballot(i64 0, i32 %x)
  %more = icmp ne i64 %votes, 0
  br i1 %more, label %head, label %done
done:
  ret void
}
