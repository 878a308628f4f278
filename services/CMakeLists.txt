find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)

set(cold_sources
  builder/builder.cpp config/config.cpp input/input.cpp launcher/child.cpp launcher/exporter.cpp
  launcher/launcher.cpp launcher/progress.cpp launcher/subcommand.cpp monitor/monitor.cpp scheduler/dispatcher.cpp
  scheduler/roster.cpp scheduler/scheduler.cpp source/source.cpp store/export.cpp store/result_file.cpp
  store/store.cpp transport/member.cpp transport/observer.cpp transport/signals.cpp
  transport/socket.cpp worker/worker.cpp)
# They work once a message, not once a hit, and their libraries are slow to optimise.
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(config/config.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(store/store.cpp PROPERTIES COMPILE_DEFINITIONS FLES_VERSION="${PROJECT_VERSION}")

add_library(fles_farm STATIC builder/merge.cpp processor/processor.cpp ${cold_sources})
add_library(fles::farm ALIAS fles_farm)
target_link_libraries(fles_farm
  PUBLIC fles::io fles::proto fles::scheduler fles::sim fmt::fmt prometheus-cpp::core
  PRIVATE fles::flesnet PkgConfig::CPPZMQ spdlog::spdlog TBB::tbb)

set(store_sources
  config/access_table.cpp store/provenance.cpp store/stored_run.cpp transport/guard.cpp transport/keys.cpp
  transport/link.cpp)
set_source_files_properties(${store_sources} PROPERTIES COMPILE_OPTIONS -O0)
find_package(zstd REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
target_sources(fles_farm PRIVATE store/packing.cpp ${store_sources})
target_link_libraries(fles_farm PRIVATE PkgConfig::XXHASH zstd::libzstd_shared)

target_sources(fles PRIVATE cli/convert_job.cpp cli/farm_commands.cpp)
target_link_libraries(fles PRIVATE fles::farm)
target_compile_definitions(fles PRIVATE FLES_SOURCE_SETUP="${PROJECT_SOURCE_DIR}/config/setup.toml")

set(failover_sources
  scheduler/charter.cpp scheduler/control.cpp scheduler/status.cpp source/buffer.cpp transport/ledger_messages.cpp
  worker/drill.cpp)
set_source_files_properties(${failover_sources} PROPERTIES COMPILE_OPTIONS -O1)
target_sources(fles_farm PRIVATE ${failover_sources})

add_subdirectory(inspect)
add_subdirectory(rings)
add_subdirectory(monitor)
