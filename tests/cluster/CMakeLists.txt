# Tests of libquern-mpi and quern-mpi. Their ranks all run on this machine.

if(NOT TARGET quern_mpi OR NOT MPIEXEC_EXECUTABLE)
  quern_skipped_test(cluster "MPI is not installed")
  return()
endif()

quern_program(run_formulas run_formulas.c)
target_link_libraries(run_formulas PRIVATE quern::mpi)

if(python_lacks EQUAL 0)
  file(GLOB modules CONFIGURE_DEPENDS test_*.py)
  foreach(source ${modules})
    get_filename_component(module ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "cluster." name ${module})
    quern_test(${name} ${QUERN_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${source})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT QUERN_MPIEXEC=${MPIEXEC_EXECUTABLE})
  endforeach()
endif()
