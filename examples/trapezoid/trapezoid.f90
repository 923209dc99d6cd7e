! Integrates 4 / (1 + x^2) from 0 to 1, which gives pi, with OpenMP offload from Fortran.
! The samples stay on the device between the loop that makes them and the loop that sums them.
program trapezoid
  use omp_lib
  implicit none
  integer, parameter :: steps = 1000000
  real(8), allocatable :: samples(:)
  real(8) :: total
  logical :: on_host
  integer :: i

  allocate(samples(0:steps))
  total = 0
  !$omp target data map(alloc: samples)

  !$omp target teams distribute parallel do
  do i = 0, steps
    samples(i) = 4 / (1 + (real(i, 8) / steps)**2)
  end do

  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, steps
    total = total + (samples(i - 1) + samples(i)) / 2
  end do

  !$omp end target data

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target

  if (on_host) then
    print '(a, f11.9)', 'Not offloaded: pi is ', total / steps
  else
    print '(a, f11.9)', 'Offloaded: pi is ', total / steps
  end if
  deallocate(samples)
end program
