# A tour of every module, on which each host allocation and each OpenCL call fails in turn.

# The library, with allocations that a program can make fail.
add_library(failing_allocations INTERFACE)
target_sources(failing_allocations INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/allocations.c)
target_include_directories(failing_allocations INTERFACE ${PROJECT_SOURCE_DIR}/tests)
set(wrapped malloc calloc realloc aligned_alloc posix_memalign strdup strndup realpath free fopen64 fdopen
            fopencookie tmpfile64 fclose pthread_create)
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
target_link_libraries(failing_allocations INTERFACE quern::static m pthread ${CMAKE_DL_LIBS} ${wrapped})

add_executable(fault_tour main.c stops.c)
quern_target(fault_tour)
target_compile_definitions(fault_tour PRIVATE TOUR_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(fault_tour PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fault_tour PRIVATE failing_allocations)

# scripts/sanitizers.sh visits every stop.
set(stops open formulas routines writes clblast own-kernel numpy-files)
find_path(QUERN_LAYER_INCLUDE CL/cl_layer.h HINTS ${QUERN_OPENCL_INCLUDE})
if(QUERN_LAYER_INCLUDE AND EXISTS /etc/OpenCL/vendors/pocl.icd)
  # tests/layer puts a copy of CLBlast there that Quern accepts.
  quern_test(faults ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/clblast
             ${PROJECT_SOURCE_DIR}/scripts/emulate.sh plain pocl $<TARGET_FILE:fault_tour> memory opencl ${stops})
else()
  quern_test(faults.memory fault_tour memory ${stops})
  quern_skipped_test(faults.opencl "it needs the loader layer, and PoCL")
endif()
