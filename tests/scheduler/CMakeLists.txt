fles_add_test(scheduler_test SOURCES division_test.cpp policy_test.cpp rules_test.cpp LIBRARIES fles::scheduler)

# Unlike a test's own code, the model of the daemons is where the time goes.
add_library(histories_farm STATIC histories_farm.cpp)
target_link_libraries(histories_farm PUBLIC fles::scheduler fles::io)
target_compile_options(histories_farm PRIVATE -O1)
fles_add_test(histories_test SOURCES histories_test.cpp LIBRARIES histories_farm)
fles_add_test(model_test SOURCES model_test.cpp LIBRARIES fles::model)

add_test(NAME Plan.SizesAFarmOfEachKind COMMAND fles plan)
set_tests_properties(Plan.SizesAFarmOfEachKind PROPERTIES PASS_REGULAR_EXPRESSION "keeps_up +yes +yes\n")
