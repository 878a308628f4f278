fles_sources(fles_model simulation -O2 model/simulation.cpp)
fles_sources(fles_model report -O0 model/design.cpp model/layout.cpp model/measurements.cpp model/report.cpp model/sizing.cpp)
