# An OpenCL loader layer that makes any driver look like a small board, fail, or compute wrongly.
#
# Run a program under a profile, after building the target quern_layer:
#   scripts/emulate.sh videocore oclgrind build/bin/quern eval 'sum(arange(100))'
# The first word is videocore, gc7000 or plain, and the second oclgrind, rusticl or pocl.
# control.h describes the other modes.

# A stand-in for CLBlast whose every call fails.
add_library(failing_clblast MODULE failing_clblast.c)
quern_target(failing_clblast)

# The system's CLBlast under the name of version 1.6.3. Quern refuses older ones, whose fault shows
# only with the parameters of certain GPUs, so that without this most systems could test no call.
find_file(QUERN_CLBLAST libclblast.so.1 PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib)
if(QUERN_CLBLAST)
  configure_file(${QUERN_CLBLAST} ${PROJECT_BINARY_DIR}/clblast/libclblast.so.1.6.3 COPYONLY)
  execute_process(COMMAND ${CMAKE_COMMAND} -E create_symlink libclblast.so.1.6.3
                          ${PROJECT_BINARY_DIR}/clblast/libclblast.so.1)
endif()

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
