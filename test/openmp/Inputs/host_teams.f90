! A region whose `if` is false runs on the host, where each team does its own share of the loop.
program main
  implicit none
  integer :: i, counts(100)
  logical, volatile :: offloads = .false.
  counts = 0
  !$omp target teams distribute parallel do if(offloads) num_teams(2)
  do i = 1, 100
    counts(i) = counts(i) + 1
  end do
  !$omp target teams distribute parallel do if(offloads)
  do i = 1, 100
    counts(i) = counts(i) + 1
  end do
  if (any(counts /= 2)) error stop
end program
