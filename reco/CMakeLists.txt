find_package(TBB REQUIRED)

add_library(fles_reco STATIC data/hits.cpp detector/field_map.cpp detector/setup.cpp)
add_library(fles::reco ALIAS fles_reco)
target_include_directories(fles_reco PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(fles_reco PUBLIC cxx_std_20)
target_link_libraries(fles_reco PRIVATE TBB::tbb)
