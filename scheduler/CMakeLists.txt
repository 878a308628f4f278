add_library(fles_scheduler STATIC policy.cpp range_set.cpp slicer.cpp)
add_library(fles::scheduler ALIAS fles_scheduler)
target_link_libraries(fles_scheduler PUBLIC fles::reco)
