find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(HepMC3 REQUIRED)

add_library(fles_sim STATIC)
add_library(fles::sim ALIAS fles_sim)
target_link_libraries(fles_sim PUBLIC fles::io PRIVATE ${HEPMC3_LIB} nlohmann_json::nlohmann_json TBB::tbb)
target_include_directories(fles_sim SYSTEM PRIVATE ${HEPMC3_INCLUDE_DIR})

fles_sources(fles_sim stream -O2 apparatus.cpp decay.cpp gun.cpp hit_simulation.cpp simulation.cpp telescope.cpp
  transport.cpp output/fed_digis.cpp output/set_folder.cpp)
fles_sources(fles_sim collisions -O2 collisions/*.cpp)
fles_sources(fles_sim physics -O2 physics/*.cpp)
fles_sources(fles_sim response -O2 response/*.cpp)
# These run once, and are slow to optimise.
fles_sources(fles_sim options -O0 option_table.cpp options.cpp output/description.cpp)
