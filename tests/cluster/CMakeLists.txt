# Tests of libquern-mpi and quern-mpi. Their ranks all run on this machine.

if(NOT TARGET quern_mpi OR NOT MPIEXEC_EXECUTABLE)
  quern_skipped_test(cluster "MPI is not installed")
  return()
endif()

file(STRINGS mpi.env settings REGEX "^[^#]")
set(QUERN_MPI_ENVIRONMENT ${settings} QUERN_MPIEXEC=${MPIEXEC_EXECUTABLE} CACHE INTERNAL "")

# Every rank compiles for itself, and Oclgrind does that ten times as fast as PoCL.
set(quickly env QUERN_TUNE=group_size=4 QUERN_CACHE_LIMIT=64 OCLGRIND_NUM_THREADS=1)
if(OCLGRIND)
  set(QUERN_MPI_SIMULATOR ${quickly} ${OCLGRIND} CACHE INTERNAL "")
endif()

function(quern_mpi_test name ranks)
  quern_test(${name} ${MPIEXEC_EXECUTABLE} -n ${ranks} ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${QUERN_MPI_ENVIRONMENT})
endfunction()

# The loader layer in front of the simulator can make calls fail.
set(driver)
if(OCLGRIND AND EXISTS ${QUERN_OPENCL_INCLUDE}/CL/cl_layer.h)
  set(driver ${quickly} OCLGRIND_DATA_RACES=0 ${PROJECT_SOURCE_DIR}/scripts/emulate.sh plain oclgrind)
endif()

if(TARGET quern_test_support)
  quern_program(test_cluster main.c arrays.c failures.c hosts.c routines.c sizes.c solvers.c ../support/support.c)
  target_include_directories(test_cluster PRIVATE ../support)
  target_include_directories(test_cluster SYSTEM PRIVATE ${CMOCKA_INCLUDE})
  target_link_libraries(test_cluster PRIVATE quern::mpi ${CMOCKA_LIBRARY})
  quern_mpi_test(cluster.library 3 ${driver} $<TARGET_FILE:test_cluster>)
endif()

add_executable(cluster_faults faults.c)
quern_target(cluster_faults)
target_link_libraries(cluster_faults PRIVATE quern_mpi_objects failing_allocations)
if(driver)
  quern_mpi_test(cluster.faults 2 ${driver} $<TARGET_FILE:cluster_faults>)
else()
  quern_skipped_test(cluster.faults "it needs the loader layer, and Oclgrind")
endif()

quern_program(run_formulas run_formulas.c)
target_link_libraries(run_formulas PRIVATE quern::mpi)

if(python_lacks EQUAL 0)
  file(GLOB modules CONFIGURE_DEPENDS test_*.py)
  foreach(source ${modules})
    get_filename_component(module ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "cluster." name ${module})
    quern_test(${name} ${QUERN_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${source})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${QUERN_MPI_ENVIRONMENT})
  endforeach()
endif()

quern_test(cluster.namespaces ${PROJECT_SOURCE_DIR}/scripts/namespaces.sh)
