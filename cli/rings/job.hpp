#pragma once

#include <filesystem>
#include <optional>

#include "cli/rings/survey.hpp"
#include "io/setup/menu_file.hpp"
#include "services/runtime/input.hpp"

namespace fles::cli {

struct RingsJob {
  farm::InputChoice input;  ///< A file without a setup is one of events.
  std::filesystem::path out;
  int pictures = 0;
  std::optional<double> radius_cm, pixel_cm;  ///< For a file of events. Unset: CBM's.
  io::MenuChoice menu;
  Resources resources;
};

/// Finds the rings, and writes rings.csv and the pictures if the job has a folder for them.
[[nodiscard]] RingSurvey run_rings(const RingsJob& job);

}  // namespace fles::cli
