#pragma once

#include <filesystem>
#include <string>

#include "reco/menu.hpp"
#include "reco/settings.hpp"
#include "services/runtime/input.hpp"

namespace fles::cli {

/// How a result was made, from its own files. Faults throw FileError.
struct RecordedRun {
  explicit RecordedRun(const std::filesystem::path& result);

  /// The run's input if that is still there, and otherwise the raw data of its selected events.
  [[nodiscard]] farm::InputChoice input() const;
  [[nodiscard]] bool has_its_input() const;

  std::filesystem::path folder;
  Setup setup;
  Menu menu;
  Settings settings;

 private:
  farm::InputChoice input_;
  bool from_digis_ = false;
  bool is_input_unchanged_ = false;
};

}  // namespace fles::cli
