find_package(Eigen3 REQUIRED)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

add_library(fles_calib STATIC)
add_library(fles::calib ALIAS fles_calib)
target_link_libraries(fles_calib PUBLIC fles::io PRIVATE Eigen3::Eigen fmt::fmt TBB::tbb)
fles_sources(fles_calib tracks -O2 local_fit.cpp millepede.cpp normal_equations.cpp residuals.cpp trajectory.cpp
  v0s.cpp)
fles_sources(fles_calib solver -O2 cholesky.cpp global_fit.cpp model_faults.cpp)
fles_sources(fles_calib digis -O3 channels.cpp clocks.cpp station_clocks.cpp walk.cpp)
fles_sources(fles_calib steering -O1 aligner.cpp beam_spot.cpp monitor.cpp new_setup.cpp parts.cpp recording.cpp sample.cpp
  verdict.cpp weak_modes.cpp widening.cpp)
fles_sources(fles_calib tables -O0 tables.cpp)
