# The parts of the workloads that are timed in C. run.py loads them.
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(quern_bench MODULE ${sources})
quern_target(quern_bench)
target_link_libraries(quern_bench PRIVATE quern::quern m ${CMAKE_DL_LIBS})

if(TARGET quern_mpi_command)
  foreach(name poisson programs)
    quern_program(bench_cluster_${name} cluster/${name}.c)
    target_link_libraries(bench_cluster_${name} PRIVATE quern::mpi quern_jansson)
  endforeach()
endif()
