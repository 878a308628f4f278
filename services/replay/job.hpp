#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "calib/verdict.hpp"
#include "io/results/result_formats.hpp"
#include "io/results/summary.hpp"
#include "io/setup/menu_file.hpp"
#include "reco/pipeline.hpp"
#include "services/runtime/input.hpp"

namespace fles::farm {

/// What `fles reco` and `fles farm` both take.
struct JobOptions {
  InputChoice input;
  std::filesystem::path out;
  io::MenuChoice menu;
  Settings settings;
  Resources resources;
  std::optional<std::int64_t> slice_ns;  ///< As the user gave it, not yet rounded up to whole windows.
  io::ResultFormats formats;
  bool overwrite = false;  ///< Removes the store files of an earlier run in `out`.
};

/// Who hears how a job goes. If one throws, the job ends and leaves the earlier result.
struct JobListener {
  std::function<void(const std::string&)> note, warning;
  std::function<void(const io::Totals&)> progress;  ///< After each slice, and on another thread.
  std::function<void(const io::Totals&, const io::RunReport&, const calib::Verdict&)> written;
};

/// With what does the work, and without the provenance.
[[nodiscard]] io::RunReport report_of(const Pipeline& pipeline, const Settings& settings);

/// Takes an input to a result folder in this process. After `written`, it still throws if the input was cut off, if it
/// did not fit the setup, or if an analysis has cost slices.
void run_job(JobOptions options, const JobListener& listener);

}  // namespace fles::farm
