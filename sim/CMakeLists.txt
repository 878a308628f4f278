find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(HepMC3 REQUIRED)

# These run once, and are slow to optimise.
set(cold_sources option_table.cpp options.cpp output/description.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(output/description.cpp PROPERTIES COMPILE_DEFINITIONS FLES_VERSION="${PROJECT_VERSION}")

add_library(fles_sim STATIC
  ${cold_sources} apparatus.cpp decay.cpp gun.cpp hit_simulation.cpp simulation.cpp telescope.cpp transport.cpp
  collisions/generator_file.cpp collisions/hepmc.cpp collisions/model.cpp collisions/urqmd.cpp
  collisions/word_reader.cpp output/fed_digis.cpp output/set_folder.cpp
  physics/absorption.cpp physics/cascade.cpp physics/flight.cpp physics/matter.cpp physics/reactions.cpp
  physics/showers.cpp physics/species.cpp
  response/cherenkov.cpp response/electronics.cpp response/layers.cpp response/noise.cpp response/pads.cpp
  response/sensor.cpp)
add_library(fles::sim ALIAS fles_sim)
target_link_libraries(fles_sim PUBLIC fles::io PRIVATE fles::flesnet ${HEPMC3_LIB} nlohmann_json::nlohmann_json TBB::tbb)
target_include_directories(fles_sim SYSTEM PRIVATE ${HEPMC3_INCLUDE_DIR})
