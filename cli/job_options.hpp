#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "io/results/result_formats.hpp"
#include "io/setup/menu_file.hpp"
#include "reco/reconstructor.hpp"
#include "services/runtime/input.hpp"

namespace fles::cli {

/// What `fles reco` and `fles farm` both take.
struct JobOptions {
  farm::InputChoice input;
  std::filesystem::path out;
  io::MenuChoice menu;
  Settings settings;
  Resources resources;
  std::optional<std::int64_t> slice_ns;  ///< As the user gave it, not yet rounded up to whole windows.
  io::ResultFormats formats;
  bool overwrite = false;  ///< Removes the store files of an earlier run in `out`.
};

}  // namespace fles::cli
