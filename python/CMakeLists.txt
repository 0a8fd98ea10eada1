# The Python package: an extension module on the stable ABI, which holds the library, and the Python
# files beside it. pip builds it through pyproject.toml. An ordinary build puts it in python/ of the
# build folder, for the tests and benchmarks.

if(SKBUILD)
  set(QUERN_PYTHON ${Python_EXECUTABLE})
endif()
find_program(QUERN_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
execute_process(
  COMMAND ${QUERN_PYTHON} -c
          "import sys, sysconfig; assert sys.version_info >= (3, 11); print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE python_include OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${python_include}/Python.h")
  set(lack "The Python package needs Python 3.11 or later with its headers (apt install python3-dev)")
  if(SKBUILD)
    message(FATAL_ERROR ${lack})
  endif()
  message(STATUS ${lack})
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/quern)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(quern_python MODULE ${sources})
quern_target(quern_python)
set_target_properties(quern_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(quern_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_include_directories(quern_python SYSTEM PRIVATE ${python_include} ${QUERN_OPENCL_INCLUDE})
# The module exports none of the library's names, so it can share a process with another copy.
target_link_libraries(quern_python PRIVATE quern::static m -Wl,--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS quern_python LIBRARY DESTINATION quern COMPONENT python)
else()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/quern quern/*.py)
  foreach(file ${files})
    get_filename_component(folder ${package}/${file} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    execute_process(COMMAND ${CMAKE_COMMAND} -E create_symlink
                            ${CMAKE_CURRENT_SOURCE_DIR}/quern/${file} ${package}/${file})
  endforeach()
endif()
