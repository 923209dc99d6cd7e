# Read by cpack. A program that links libomptarget gets ours, so Debian's is no dependency; and
# dpkg-shlibdeps can lose libLLVM behind a link from another package, so that one is named by hand.
find_program(shlibdeps dpkg-shlibdeps)
if(shlibdeps)
  set(SHLIBDEPS_EXECUTABLE ${shlibdeps} -xliboffload-22 -xlibllvm22 -xofframp-runtime)
endif()
