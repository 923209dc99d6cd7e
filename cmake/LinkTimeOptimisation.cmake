# A launch passes through some forty small functions in a dozen files. Inlining them across files
# saves a fifth of a launch + sync on the host: 239 ns become 186 on the EPYC. A build that has made
# its own choice keeps it.
if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU OR OFFRAMP_SANITIZE
   OR DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_C_FLAGS MATCHES "-f(no-)?lto")
  return()
endif()

# The objects keep their machine code too, for the tests that link them in and wrap their calls.
set(OFFRAMP_HAS_FAT_OBJECTS TRUE)
foreach(target offramp offramp_cuda offramp_amdgpu offramp_omptarget)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE
      "$<$<NOT:$<CONFIG:Debug>>:-flto=auto;-ffat-lto-objects>")
    target_link_options(${target} PRIVATE -flto=auto)
  endif()
endforeach()
