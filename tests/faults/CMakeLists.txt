# A tour of every module, on which each host allocation and each OpenCL call fails in turn.

add_executable(fault_tour main.c allocations.c stops.c)
quern_target(fault_tour)
target_include_directories(fault_tour PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set(wrapped malloc calloc realloc aligned_alloc posix_memalign strdup strndup realpath free fopen64 fdopen
            fclose pthread_create)
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
target_link_libraries(fault_tour PRIVATE quern::static m pthread ${CMAKE_DL_LIBS} ${wrapped})

find_path(QUERN_LAYER_INCLUDE CL/cl_layer.h HINTS ${QUERN_OPENCL_INCLUDE})
if(QUERN_LAYER_INCLUDE AND EXISTS /etc/OpenCL/vendors/pocl.icd)
  quern_test(faults ${PROJECT_SOURCE_DIR}/scripts/emulate.sh plain pocl $<TARGET_FILE:fault_tour> memory opencl)
else()
  quern_test(faults.memory fault_tour memory)
  quern_skipped_test(faults.opencl "it needs the loader layer, and PoCL")
endif()
