#pragma once

#include <filesystem>

#include "reco/reconstructor.hpp"
#include "services/replay/recorded_job.hpp"

namespace fles::farm {

struct RepairOptions {
  std::filesystem::path run;  ///< The folder of its stores' files.
  JobOverrides overrides{};
  Resources resources{};
};

/// Redoes the slices that the raw data can improve, into new files beside the stores', and reports on standard output.
/// It writes nothing before it has compared all raw data with the run. Throws FileError; and after it has done the
/// rest, if a slice has failed again or the raw data are cut off.
void repair_run(const RepairOptions& options);

}  // namespace fles::farm
