find_package(zstd REQUIRED)

set(libraries fles::farm zstd::libzstd_shared -Wl,--wrap=XXH3_64bits_withSeed)
fles_add_test(fuzz_test SOURCES mutation_test.cpp targets.cpp LIBRARIES ${libraries})

# Only `./dev build fuzzer` builds this. Clang compiles the readers again with its sanitizers, and the linker takes the
# rest from the ordinary libraries.
set(readers
  io/flesnet/archive_reader io/flesnet/byte_stream io/flesnet/components io/flesnet/digi_reader io/flesnet/inputs
  io/flesnet/microslice_queue io/flesnet/raw_reader io/flesnet/records reco/sts/words services/store/unnamed_frames
  io/flesnet/unpacker io/setup/field_file io/hits/hit_reader io/files/input_file io/slices/slice_file io/hits/unique_ids
  io/text/cells io/text/line_reader io/text/numbers io/text/table_reader proto/tables proto/header proto/result
  io/hits/event_packer io/hits/misplaced_hits io/text/units services/store/result_file)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp targets.cpp ${readers})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzzer PRIVATE ${sanitizers} -O1 -gline-tables-only -UNDEBUG -Wno-error)
target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS FLES_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_options(fuzzer PRIVATE ${sanitizers})
target_link_libraries(fuzzer PRIVATE ${libraries})
set_target_properties(fuzzer PROPERTIES
  CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with-clang
  CXX_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with-clang
  EXPORT_COMPILE_COMMANDS OFF)
