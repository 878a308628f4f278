find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(fles_rings STATIC job.cpp picture.cpp survey.cpp)
target_link_libraries(fles_rings PUBLIC fles::farm PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# The time goes into the libraries.
target_compile_options(fles_rings PRIVATE -O0)

target_sources(fles PRIVATE ../cli/rings_command.cpp)
target_link_libraries(fles PRIVATE fles_rings)
