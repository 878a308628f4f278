#pragma once

#include <filesystem>

#include "reco/settings.hpp"
#include "services/runtime/input.hpp"

namespace fles::cli {

struct AlignOptions {
  farm::InputChoice input;
  std::filesystem::path out;
  Settings settings;
  int threads = 0;
  bool millepede = false;
};

void run_align_job(const AlignOptions& options);

}  // namespace fles::cli
