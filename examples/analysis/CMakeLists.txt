cmake_minimum_required(VERSION 3.25)
project(flow LANGUAGES CXX)

find_package(fles REQUIRED)
add_library(flow MODULE flow.cpp)
target_link_libraries(flow PRIVATE fles::reco)
# The menu names the library as a file beside it.
configure_file(menu.toml menu.toml COPYONLY)
