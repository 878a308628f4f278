cmake_minimum_required(VERSION 3.25)
project(downstream LANGUAGES CXX)

find_package(fles 0.1 REQUIRED)

add_executable(downstream main.cpp)
target_link_libraries(downstream PRIVATE fles::reco)
