# The library: every .c file under src/, and every .cl file as the string qi_cl_<its name>.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_path(QUERN_OPENCL_INCLUDE NAMES CL/cl.h)
find_path(QUERN_XXHASH_INCLUDE NAMES xxhash.h)
if(NOT QUERN_OPENCL_INCLUDE OR NOT QUERN_XXHASH_INCLUDE)
  message(FATAL_ERROR "Quern needs the headers of OpenCL and xxHash. On Debian or Ubuntu: "
                      "apt install opencl-headers libxxhash-dev")
endif()

file(GLOB_RECURSE quern_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
file(GLOB_RECURSE quern_kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cl)
foreach(kernel ${quern_kernels})
  get_filename_component(name ${kernel} NAME_WE)
  set(embedded ${PROJECT_BINARY_DIR}/embedded/${name}.c)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${kernel} -DOUTPUT=${embedded} -DNAME=qi_cl_${name}
            -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${kernel} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    VERBATIM)
  list(APPEND quern_sources ${embedded})
endforeach()

add_library(quern_objects OBJECT ${quern_sources})
quern_target(quern_objects)
set_target_properties(quern_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(quern_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(quern_objects SYSTEM PRIVATE ${QUERN_OPENCL_INCLUDE} ${QUERN_XXHASH_INCLUDE})

set(quern_libraries pthread m ${CMAKE_DL_LIBS})
# An old xxHash, such as Debian 10's, has a header whose code is in a file that is not installed.
file(STRINGS ${QUERN_XXHASH_INCLUDE}/xxhash.h xxhash_needs_source REGEX "^# *include \"xxhash.c\"")
if(xxhash_needs_source)
  find_library(QUERN_XXHASH_LIBRARY xxhash)
  target_compile_definitions(quern_objects PRIVATE QI_XXHASH_LINKED)
  list(APPEND quern_libraries ${QUERN_XXHASH_LIBRARY})
endif()

# Defines `macro` as the soname of the library whose headers the build uses, for base/library.h.
# Distributions number the same release differently: libzip.so.4 on Debian 12 is libzip.so.5 elsewhere.
function(quern_load_at_first_use macro library)
  get_filename_component(file ${library} REALPATH)
  get_filename_component(file ${file} NAME)
  string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" soname ${file})
  target_compile_definitions(quern_objects PRIVATE ${macro}="${soname}")
endfunction()

# A folder's module.cmake looks for its optional libraries when QUERN_OPTIONAL is on. It sets up
# quern_objects for them, and adds their plain names, such as "png", to quern_libraries, or
# has them loaded at first use.
file(GLOB_RECURSE quern_modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/module.cmake)
foreach(module ${quern_modules})
  include(${module})
endforeach()
list(REMOVE_DUPLICATES quern_libraries)

add_library(quern SHARED $<TARGET_OBJECTS:quern_objects>)
add_library(quern_static STATIC $<TARGET_OBJECTS:quern_objects>)
set_target_properties(quern PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(quern_static PROPERTIES OUTPUT_NAME quern EXPORT_NAME static)
foreach(library quern quern_static)
  target_link_libraries(${library} PRIVATE ${quern_libraries})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(quern::quern ALIAS quern)
add_library(quern::static ALIAS quern_static)
