! Threads take turns in a critical region.
program critical
  use omp_lib
  implicit none
  integer :: total, i, seen(0:63)

  total = 0
  !$omp target parallel do map(total)
  do i = 1, 100
    !$omp critical
    total = total + 1
    !$omp end critical
  end do
  if (total /= 100) error stop 'critical'

  total = 0
  !$omp target parallel num_threads(64) map(total, seen)
  !$omp critical
  total = total + 1
  !$omp end critical
  !$omp barrier
  seen(omp_get_thread_num()) = total - omp_get_num_threads()
  !$omp end target parallel
  if (any(seen(:total - 1) /= 0)) error stop 'barrier'
end program
