# The parts of the workloads that are timed in C. run.py loads them.
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(quern_bench MODULE ${sources})
quern_target(quern_bench)
target_link_libraries(quern_bench PRIVATE quern::quern m ${CMAKE_DL_LIBS})

if(TARGET quern_mpi_command)
  quern_program(bench_cluster_poisson cluster/poisson.c)
  target_link_libraries(bench_cluster_poisson PRIVATE quern::mpi quern_jansson)
endif()
