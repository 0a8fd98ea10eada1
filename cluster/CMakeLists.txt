# The library libquern-mpi and the command quern-mpi, where MPI is found. The core never links MPI.

if(QUERN_OPTIONAL)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "quern-mpi is left out; it needs MPI (apt install libopenmpi-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c solve/*.c)
add_library(quern_mpi_objects OBJECT ${sources})
quern_target(quern_mpi_objects)
set_target_properties(quern_mpi_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(quern_mpi_objects PRIVATE . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(quern_mpi_objects PUBLIC MPI::MPI_C)

add_library(quern_mpi SHARED $<TARGET_OBJECTS:quern_mpi_objects>)
set_target_properties(quern_mpi PROPERTIES OUTPUT_NAME quern-mpi EXPORT_NAME mpi
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH "$ORIGIN")
# Users of the installed target find MPI on their own, so that those of the core need none.
target_link_libraries(quern_mpi PUBLIC quern::quern $<BUILD_INTERFACE:MPI::MPI_C> PRIVATE m)
add_library(quern::mpi ALIAS quern_mpi)

install(TARGETS quern_mpi EXPORT quern LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

if(TARGET quern_command)
  file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
  foreach(shared bench_chart bench_file bench_request bench_table command eval json options program solve solving values)
    list(APPEND sources ${PROJECT_SOURCE_DIR}/cli/${shared}.c)
  endforeach()
  quern_program(quern_mpi_command ${sources})
  target_include_directories(quern_mpi_command PRIVATE ${PROJECT_SOURCE_DIR}/cli)
  target_link_libraries(quern_mpi_command PRIVATE quern::mpi quern_jansson)
  set_target_properties(quern_mpi_command PROPERTIES OUTPUT_NAME quern-mpi INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS quern_mpi_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()

set(mpi_compile_flags ${MPI_C_INCLUDE_DIRS})
list(TRANSFORM mpi_compile_flags PREPEND "-I")
# The C++ bindings, long gone from the standard, would need a library of their own.
list(APPEND mpi_compile_flags ${MPI_C_COMPILE_OPTIONS} -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
list(JOIN mpi_compile_flags " " mpi_compile_flags)
set(mpi_link_flags ${MPI_C_LINK_FLAGS} ${MPI_C_LIBRARIES})
list(TRANSFORM mpi_link_flags REPLACE "^(/.*)/lib([^/]+)\\.so$" "-L\\1 -l\\2")
list(JOIN mpi_link_flags " " mpi_link_flags)
configure_file(quern-mpi.pc.in quern-mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/quern-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
