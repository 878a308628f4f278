#pragma once

#include <filesystem>

namespace fles::farm {

/// Merges the stores' files of a finished run, in order of time, into the tables and the summary that `fles reco`
/// writes, and reports on standard output. Throws FileError, or Interrupted, and then leaves `out` as it was.
/// If the run's input was cut off, it throws after writing the result.
void export_results(const std::filesystem::path& stores_folder, const std::filesystem::path& out);

}  // namespace fles::farm
