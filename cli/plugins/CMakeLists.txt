# The plugins of `quern infer`, which finds them in the folder "quern" beside the library.

find_package(PkgConfig QUIET)
if(NOT QUERN_OPTIONAL OR NOT PKG_CONFIG_FOUND OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(quern_plugin name)
  cmake_parse_arguments(plugin "" "" "SOURCES;PACKAGES" ${ARGN})
  pkg_check_modules(quern_${name} QUIET IMPORTED_TARGET ${plugin_PACKAGES})
  if(NOT quern_${name}_FOUND)
    message(STATUS "quern infer will lack ${name}; it needs: ${plugin_PACKAGES}")
    return()
  endif()
  add_library(quern_${name} MODULE ${plugin_SOURCES})
  quern_target(quern_${name})
  target_link_libraries(quern_${name} PRIVATE PkgConfig::quern_${name} m pthread)
  # FFmpeg marks a call as deprecated in the release that first has its successor.
  target_compile_options(quern_${name} PRIVATE -Wno-deprecated-declarations)
  set_target_properties(quern_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/quern)
  add_dependencies(quern_command quern_${name})
  install(TARGETS quern_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/quern)
endfunction()

quern_plugin(drawing SOURCES drawing.c PACKAGES cairo)
quern_plugin(video SOURCES video.c video_read.c video_write.c
             PACKAGES libavformat libavcodec libavdevice libavutil libswscale)
