#pragma once

#include <filesystem>

#include "services/runtime/input.hpp"

namespace fles::cli {

struct ConvertOptions {
  farm::InputChoice input;
  std::filesystem::path out;  ///< A table of hits if it ends in .csv, and otherwise a slice file.
  bool find_hits = false;     ///< In digis, for a slice file too.
};

/// Reports on standard output. If the input is cut off, it throws after writing what came before.
void run_convert_job(const ConvertOptions& options);

}  // namespace fles::cli
