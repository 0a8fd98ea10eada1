# Examples for a cluster. Each checks its own result, and is tested on two ranks.
# These two have many small kernels.
set(simulator_heat ${QUERN_MPI_SIMULATOR})
set(simulator_train ${QUERN_MPI_SIMULATOR})
foreach(name heat pi train)
  quern_program(example_cluster_${name} ${name}.c)
  target_link_libraries(example_cluster_${name} PRIVATE quern::mpi)
  if(COMMAND quern_mpi_test)
    quern_mpi_test(example.cluster_${name} 2 ${simulator_${name}} $<TARGET_FILE:example_cluster_${name}>)
  endif()
endforeach()
