#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "proto/results.pb.h"
#include "reco/menu.hpp"
#include "reco/settings.hpp"
#include "services/runtime/descriptor.hpp"
#include "services/runtime/input.hpp"

namespace fles::farm {

/// What a user names in place of what a run has recorded.
struct JobOverrides {
  std::vector<std::string> from{};
  std::filesystem::path downstream{};
  std::filesystem::path setup{};
  std::filesystem::path menu{};
};

/// All that it takes to compute a farm's slices again, from the opening of its store.
class RecordedJob {
 public:
  /// Throws FileError, which names `run`, if anything is not the run's.
  RecordedJob(const std::filesystem::path& run, const proto::Opening& opening, const JobOverrides& overrides);

  InputChoice input;
  Setup setup;
  Menu menu;
  Settings settings;
  InputForm form;
  /// Whether the input is the recorded one. Otherwise it is archives, which only their content can vouch for.
  bool has_own_input = false;

 private:
  Descriptor mapping_file_;
};

}  // namespace fles::farm
