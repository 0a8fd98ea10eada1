# Each c/test_*.c is a cmocka program, and each python/test_*.py a pytest module with NumPy as its
# oracle. Those in python/package/ test the Python package, and the others the C library and the
# command. A test's name is its file's, without "test_".
#
# A module named *_sweep.py builds many kernels for small arrays. It runs under Oclgrind where that
# is installed, which compiles ten times as fast as PoCL and checks every access.

set(shared_dir ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Sample data and programs, if there are any")
set(QUERN_TEST_ENVIRONMENT
    QUERN_BUILD_DIR=${PROJECT_BINARY_DIR} QUERN_SHARED_DIR=${shared_dir}
    PYTHONPATH=${PROJECT_BINARY_DIR}/python QUERN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
    # On PoCL, saving a binary compiles the kernel a second time.
    QUERN_CACHE_LIMIT=0
    CACHE INTERNAL "")

function(quern_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${QUERN_TEST_ENVIRONMENT}" TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

function(quern_skipped_test name reason)
  message(STATUS "The tests '${name}' will be skipped: ${reason}")
  quern_test(${name} sh -c "echo '${reason}' && exit 77")
endfunction()

find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE cmocka.h)
if(CMOCKA_LIBRARY AND CMOCKA_INCLUDE)
  file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
  add_library(quern_test_support STATIC ${support_sources})
  quern_target(quern_test_support)
  # The static library lets a test reach the inner layers too.
  target_include_directories(quern_test_support PUBLIC support ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(quern_test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE})
  target_link_libraries(quern_test_support PUBLIC quern::static ${CMOCKA_LIBRARY} m pthread)

  file(GLOB c_tests CONFIGURE_DEPENDS c/test_*.c)
  foreach(source ${c_tests})
    get_filename_component(program ${source} NAME_WE)
    add_executable(${program} ${source})
    quern_target(${program})
    target_link_libraries(${program} PRIVATE quern_test_support)
    string(REGEX REPLACE "^test_" "c." name ${program})
    quern_test(${name} ${program})
  endforeach()
else()
  quern_skipped_test(c "cmocka is not installed")
endif()

find_program(OCLGRIND oclgrind)
execute_process(COMMAND ${QUERN_PYTHON} -c "import pytest, scipy, numpy; numpy.exceptions, numpy.long"
                RESULT_VARIABLE python_lacks OUTPUT_QUIET ERROR_QUIET)

function(quern_pytest_modules prefix folder)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(source ${modules})
    get_filename_component(module ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "${prefix}." name ${module})
    set(simulator)
    if(OCLGRIND AND module MATCHES "_sweep$")
      set(simulator ${OCLGRIND} --data-races --uniform-writes --log ${CMAKE_CURRENT_BINARY_DIR}/${name}.log)
    endif()
    quern_test(${name} ${simulator} ${QUERN_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${source})
  endforeach()
endfunction()

if(NOT python_lacks EQUAL 0)
  quern_skipped_test(python "Python lacks NumPy 2, SciPy or pytest")
else()
  quern_pytest_modules(python python)
  if(TARGET quern_python)
    quern_pytest_modules(package python/package)
  else()
    quern_skipped_test(package "the Python package is not built")
  endif()
endif()

# Tests that need more than this have a folder with a CMakeLists.txt.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folders})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
