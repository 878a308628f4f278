cmake_minimum_required(VERSION 3.25)
project(downstream LANGUAGES CXX)

if(FLES_URL)
  include(FetchContent)
  FetchContent_Declare(fles GIT_REPOSITORY ${FLES_URL} GIT_TAG ${FLES_TAG})
  FetchContent_MakeAvailable(fles)
else()
  find_package(fles 0.1 REQUIRED)
endif()

add_executable(downstream main.cpp)
target_link_libraries(downstream PRIVATE fles::reco)
