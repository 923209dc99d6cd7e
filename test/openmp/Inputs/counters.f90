! The counters of a `loop` keep their last values, unless they are listed as private.
module only_on_the_host
  integer :: shared_counter
end module

subroutine fill(row)
  use only_on_the_host
  !$omp declare target
  integer :: row(9)
  !$omp loop bind(thread)
  do shared_counter = 1, 9
    row(shared_counter) = shared_counter
  end do
end subroutine

program counters
  implicit none
  integer :: i, last(4), grid(9, 9), n
  integer(8), volatile :: wide

  n = 8 + command_argument_count()
  !$omp target map(from: last, grid)
  !$omp loop collapse(2) bind(thread)
  do i = 1, n
    do wide = n, 2, -3
      grid(i, wide) = i
    end do
  end do
  last(1) = i
  last(2) = int(wide)

  !$omp loop private(wide, i) bind(thread)
  do i = 1, 3
    grid(i, 1) = i
  end do
  last(3) = i

  !$omp parallel num_threads(3)
  !$omp loop
  do i = 2, n, 4
    grid(i, 1) = i
  end do
  !$omp end parallel
  last(4) = i
  !$omp end target
  if (any(last /= [9, -1, 9, 10])) error stop 'loop'

  n = 0
  !$omp target parallel map(n, i, grid)
  !$omp single
  call fill(grid)
  !$omp end single
  !$omp loop reduction(+: n)
  do i = 1, 9
    n = n + grid(i, 1)
  end do
  !$omp end target parallel
  if (n /= 45 .or. i /= 10) error stop 'reduction'

  n = 8
  wide = 0
  !$omp target teams loop collapse(2) map(i, grid)
  do i = 1, 5
    do wide = 1, n
      grid(i, wide) = -1
    end do
  end do
  if (i /= 6 .or. wide /= 0 .or. any(grid(:5, :n) /= -1)) error stop 'teams loop'
end program
