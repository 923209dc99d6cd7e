! Threads take turns in a critical region.
program critical
  implicit none
  integer :: total, i

  total = 0
  !$omp target parallel do map(total)
  do i = 1, 100
    !$omp critical
    total = total + 1
    !$omp end critical
  end do
  if (total /= 100) error stop 'critical'
end program
