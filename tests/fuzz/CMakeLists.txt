# Each fuzz_*.c is a libFuzzer target. They are built by scripts/fuzz.sh, which sets QUERN_FUZZ.
# Other builds can compile them as the target quern_fuzz_objects, so that the linters see them.

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
set(cli ${PROJECT_SOURCE_DIR}/cli)
set(folders ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${cli})
if(NOT QUERN_FUZZ)
  add_library(quern_fuzz_objects OBJECT EXCLUDE_FROM_ALL ${targets} support.c)
  quern_target(quern_fuzz_objects)
  target_include_directories(quern_fuzz_objects PRIVATE ${folders})
  return()
endif()

add_custom_target(quern_fuzzers)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source} support.c)
  quern_target(${name})
  target_include_directories(${name} PRIVATE ${folders})
  target_link_libraries(${name} PRIVATE quern::static m -fsanitize=fuzzer)
  add_dependencies(quern_fuzzers ${name})
endforeach()

# The reader of reports is part of the command.
foreach(part bench_chart bench_file bench_table command engine json)
  target_sources(fuzz_report PRIVATE ${cli}/${part}.c)
endforeach()
target_link_libraries(fuzz_report PRIVATE quern_jansson)
