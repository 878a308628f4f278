add_library(reco_checks STATIC checks.cpp score.cpp)
target_link_libraries(reco_checks PUBLIC fles::sim GTest::gtest)
target_compile_options(reco_checks PRIVATE -O0)

fles_add_test(reco_test
  SOURCES any_detector_test.cpp borders_test.cpp ckf_test.cpp clusters_test.cpp detectors_test.cpp errors_test.cpp fit_test.cpp
    hit_finder_test.cpp hit_quality_test.cpp invariance_test.cpp layout_test.cpp overload_test.cpp pipeline_test.cpp
    rounding_test.cpp sample_test.cpp
  LIBRARIES fles::io fles::qa fles::sim reco_checks)

if(TARGET fles_sse2)
  fles_add_test(sse2_test SOURCES sse2_test.cpp LIBRARIES fles::reco)
  target_include_directories(sse2_test PRIVATE $<TARGET_PROPERTY:fles_sse2,INCLUDE_DIRECTORIES>)
endif()

foreach(name avx2 avx512)
  if(TARGET fles_${name} AND NOT FLES_SANITIZE)
    add_test(NAME SimdObjects.ShareNoFunction/${name}
      COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DTAG=${name} "-DOBJECTS=$<TARGET_OBJECTS:fles_${name}>"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/weak_symbols.cmake)
  endif()
endforeach()
