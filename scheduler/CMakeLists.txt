find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(fles_scheduler STATIC)
add_library(fles::scheduler ALIAS fles_scheduler)
target_link_libraries(fles_scheduler PUBLIC fles::reco)
fles_sources(fles_scheduler policy -O2 *.cpp)

add_library(fles_model STATIC)
add_library(fles::model ALIAS fles_model)
target_link_libraries(fles_model PUBLIC fles::scheduler PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
include(model/sources.cmake)
