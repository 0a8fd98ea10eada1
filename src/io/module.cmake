# zlib, for .npz archives.
if(QUERN_OPTIONAL)
  find_package(ZLIB)
endif()
if(QUERN_OPTIONAL AND ZLIB_FOUND)
  target_compile_definitions(quern_objects PRIVATE QI_HAS_ZLIB)
  target_include_directories(quern_objects SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
  list(APPEND quern_libraries z)
endif()
