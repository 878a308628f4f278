#pragma once

#include "cli/job_options.hpp"

namespace fles::cli {

/// Reconstructs an input into a result folder in this process, and reports on standard output.
/// If the input is cut off, it throws after writing the result.
void run_reco_job(JobOptions options);

}  // namespace fles::cli
