# The command, which needs Jansson. The library builds without it.

find_path(QUERN_JANSSON_INCLUDE NAMES jansson.h)
find_library(QUERN_JANSSON_LIBRARY jansson)
if(NOT QUERN_JANSSON_INCLUDE OR NOT QUERN_JANSSON_LIBRARY)
  message(WARNING "The commands quern and quern-mpi are left out; they need Jansson. "
                  "On Debian or Ubuntu: apt install libjansson-dev")
  return()
endif()
add_library(quern_jansson INTERFACE)
target_include_directories(quern_jansson SYSTEM INTERFACE ${QUERN_JANSSON_INCLUDE})
target_link_libraries(quern_jansson INTERFACE ${QUERN_JANSSON_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS *.c analysis/*.c run/*.c)
quern_program(quern_command ${sources})
target_include_directories(quern_command PRIVATE .)
target_link_libraries(quern_command PRIVATE quern_jansson)
set_target_properties(quern_command PROPERTIES OUTPUT_NAME quern)
target_link_libraries(quern_command PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(plugins)
