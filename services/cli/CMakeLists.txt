find_package(CLI11 REQUIRED)

add_executable(fles
  main.cpp bench_command.cpp completion.cpp progress_line.cpp reco_command.cpp reco_job.cpp
  shell_commands.cpp simulate_command.cpp)
target_link_libraries(fles PRIVATE fles::bench fles::io fles::sim CLI11::CLI11)
target_compile_definitions(fles PRIVATE FLES_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11 takes several times as long to compile when optimised.
target_compile_options(fles PRIVATE -O0)

target_sources(fles PRIVATE plan_command.cpp)
target_link_libraries(fles PRIVATE fles::model)

target_sources(fles PRIVATE qa_command.cpp)
target_link_libraries(fles PRIVATE fles::qa)
