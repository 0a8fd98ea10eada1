# An OpenCL loader layer that makes any driver look like a small board, fail, or compute wrongly.
#
# Run a program under a profile, after building the target quern_layer:
#   scripts/emulate.sh videocore oclgrind build/bin/quern eval 'sum(arange(100))'
# The first word is videocore, gc7000 or plain, and the second oclgrind, rusticl or pocl.
# control.h describes the other modes.

find_path(QUERN_LAYER_INCLUDE CL/cl_layer.h HINTS ${QUERN_OPENCL_INCLUDE})
if(NOT QUERN_LAYER_INCLUDE)
  message(STATUS "The loader layer is not built: the OpenCL headers lack cl_layer.h")
  return()
endif()
add_library(quern_layer MODULE layer.c board.c faults.c profiles.c source.c wrong.c)
quern_target(quern_layer)
set_target_properties(quern_layer PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(quern_layer SYSTEM PRIVATE ${QUERN_LAYER_INCLUDE})
target_link_libraries(quern_layer PRIVATE pthread)
