// libFuzzer's entry points. docs/reference/flesnet.md says how to run them.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "io/files/file_error.hpp"
#include "tests/fuzz/targets.hpp"

namespace {
fles::fuzz::Target chosen;
}

/// The last argument is the folder of the corpus, or a file in it. The folder's name chooses the target.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path last = (*argv)[*argc - 1];
  const std::filesystem::path corpus = is_regular_file(last) || !last.has_filename() ? last.parent_path() : last;
  std::string names;
  for (const fles::fuzz::Target& target : fles::fuzz::make_targets()) {
    if (corpus.filename() == target.name) chosen = target;
    names += " " + target.name;
  }
  if (!chosen.read) {
    std::fprintf(stderr, "Usage: fuzzer [-OPTION=VALUE...] FOLDER/TARGET[/FILE]\nThe targets:%s\n", names.c_str());
    std::exit(2);
  }
  create_directories(corpus);
  for (std::size_t seed = 0; seed < chosen.seeds.size(); ++seed) {
    std::ofstream(corpus / ("seed-" + std::to_string(seed)), std::ios::binary) << chosen.seeds[seed];
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    chosen.read({bytes, bytes + size});
  } catch (const fles::io::FileError&) {
    // The right answer to most mutants.
  }
  return 0;
}
