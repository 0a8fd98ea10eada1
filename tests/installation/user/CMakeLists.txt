# A user's project, which scripts/installation.sh builds against an installed or a fetched Quern.
cmake_minimum_required(VERSION 3.14)
project(user C)

if(QUERN_URL)
  include(FetchContent)
  FetchContent_Declare(quern GIT_REPOSITORY ${QUERN_URL} GIT_TAG ${QUERN_TAG})
  FetchContent_MakeAvailable(quern)
else()
  find_package(quern 0.1 REQUIRED)
endif()

add_executable(shared main.c)
target_link_libraries(shared PRIVATE quern::quern)
add_executable(static main.c)
target_link_libraries(static PRIVATE quern::static)
