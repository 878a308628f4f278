fles_add_test(selection_test
  SOURCES events_test.cpp experiment.cpp kf_particle_test.cpp menu_test.cpp species_test.cpp
  LIBRARIES reco_checks)
