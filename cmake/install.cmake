# Installation. Every path in it is relative, so the prefix can be chosen last, or moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/quern)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
install(TARGETS quern quern_static EXPORT quern LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/quern DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(EXPORT quern NAMESPACE quern:: FILE quern-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/quern-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/quern-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_flags ${quern_libraries})
list(TRANSFORM private_flags PREPEND "-l" REGEX "^[^/-]")
list(JOIN private_flags " " private_flags)
configure_file(cmake/quern.pc.in quern.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/quern.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(TARGET quern_command)
  set_target_properties(quern_command PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS quern_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
  install(FILES cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME quern)

  # The manual page takes each subcommand from its --help, so the two cannot differ.
  set(manual_page ${PROJECT_BINARY_DIR}/quern.1)
  set(help_source $<TARGET_FILE:quern_command>)
  if(CMAKE_CROSSCOMPILING)
    set(help_source "")
  endif()
  add_custom_command(
    OUTPUT ${manual_page}
    COMMAND ${CMAKE_COMMAND} -DQUERN=${help_source} -DVERSION=${PROJECT_VERSION}
            -DINPUT=${PROJECT_SOURCE_DIR}/cli/quern.1.in -DOUTPUT=${manual_page}
            -P ${CMAKE_CURRENT_LIST_DIR}/manual_page.cmake
    DEPENDS quern_command cli/quern.1.in ${CMAKE_CURRENT_LIST_DIR}/manual_page.cmake
    VERBATIM)
  add_custom_target(quern_manual_page ALL DEPENDS ${manual_page})
  install(FILES ${manual_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(top_level)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Quern authors")
  set(CPACK_PACKAGE_DESCRIPTION "The library libquern with its headers, and the command quern.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # The OpenCL loader is opened at run time, so dpkg-shlibdeps cannot see it.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  include(CPack)
endif()
