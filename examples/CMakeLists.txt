# Each .c file here is one example. It checks its own result, so it is a test too. It runs in the
# build folder, where it may leave pictures, and exits with 77 if the device lacks what it needs.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  quern_program(example_${name} ${source})
  target_compile_definitions(example_${name} PRIVATE EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  if(QUERN_TESTS)
    quern_test(example.${name} example_${name})
  endif()
endforeach()
if(TARGET quern_mpi)
  add_subdirectory(cluster)
endif()
