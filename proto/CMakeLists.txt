find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(fles_proto STATIC)
fles_sources(fles_proto frames -O2 *.cpp)
add_library(fles::proto ALIAS fles_proto)
foreach(schema results status wire)
  set(code ${generated}/proto/${schema}.pb.cc ${generated}/proto/${schema}.pb.h)
  add_custom_command(
    OUTPUT ${code}
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${generated} proto/${schema}.proto
    DEPENDS ${schema}.proto
    COMMENT "Generating the code of ${schema}.proto")
  list(APPEND all_code ${code})
  set_source_files_properties(${generated}/proto/${schema}.pb.cc PROPERTIES COMPILE_OPTIONS -O1)
endforeach()
add_custom_target(fles_schemas DEPENDS ${all_code})
add_dependencies(generated_sources fles_schemas)
add_dependencies(fles_proto fles_schemas)
target_sources(fles_proto PRIVATE ${all_code})
target_include_directories(fles_proto SYSTEM PUBLIC ${generated})
target_link_libraries(fles_proto PUBLIC fles::reco protobuf::libprotobuf-lite PRIVATE PkgConfig::XXHASH)
