add_library(fles_sim STATIC decay.cpp gun.cpp telescope.cpp transport.cpp)
add_library(fles::sim ALIAS fles_sim)
target_link_libraries(fles_sim PUBLIC fles::reco)
