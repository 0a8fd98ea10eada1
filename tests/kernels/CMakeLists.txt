# Tests of users' kernels. They build many small programs, so they run under Oclgrind where that is
# installed, and any report of its fails them. Run by hand, they use the default device.
if(NOT TARGET quern_test_support)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  get_filename_component(topic ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" topic ${topic})
  set(program test_kernels_${topic})
  add_executable(${program} ${source})
  quern_target(${program})
  target_include_directories(${program} SYSTEM PRIVATE ${QUERN_OPENCL_INCLUDE})
  target_link_libraries(${program} PRIVATE quern_test_support)
  # Oclgrind has no shared virtual memory, and runs every queue in order.
  if(OCLGRIND AND NOT topic STREQUAL "queues")
    quern_test(kernels.${topic} ${OCLGRIND} --data-races --uniform-writes $<TARGET_FILE:${program}>)
    set_tests_properties(kernels.${topic} PROPERTIES FAIL_REGULAR_EXPRESSION "\tKernel: |OCLGRIND FATAL")
  else()
    quern_test(kernels.${topic} ${program})
  endif()
endforeach()

if(EXISTS /etc/OpenCL/vendors/rusticl.icd)
  quern_test(kernels.rusticl ${CMAKE_COMMAND} -E env RUSTICL_ENABLE=llvmpipe QUERN_DEVICE=llvmpipe
             $<TARGET_FILE:test_kernels_queues> finishing_*)
else()
  quern_skipped_test(kernels.rusticl "Rusticl is not installed")
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  quern_test(kernels.cpp ${CMAKE_CXX_COMPILER} -std=c++17 -Wall -Wextra -pedantic -Werror -fsyntax-only
             -I${PROJECT_SOURCE_DIR}/include -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/macros.cpp)
else()
  quern_skipped_test(kernels.cpp "there is no C++ compiler")
endif()
