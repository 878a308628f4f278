#pragma once

#include <filesystem>
#include <functional>

#include "io/results/result_formats.hpp"

namespace fles::farm {

struct ExportOptions {
  io::ResultFormats formats{};
  /// Also takes a run that was not finished, or damaged files: up to the first slice that cannot be had.
  bool partial = false;
  bool overwrite = false;  ///< Also replaces the result of a later run.
  /// Set it to follow stores that are still appending. It is called at the end of a file, waits a little, and says
  /// whether more may yet come.
  std::function<bool()> may_grow{};
};

/// Merges the stores' files, in order of time, into the result that `fles reco` writes, and reports on standard output.
/// `stored` is their folder, or one of them.
/// Throws FileError, or Interrupted, and then leaves `out` as it was. If the run's input was cut off, or a partial
/// export has met damage, it throws after writing the result.
void export_results(const std::filesystem::path& stored, const std::filesystem::path& out,
                    const ExportOptions& options = {});

}  // namespace fles::farm
