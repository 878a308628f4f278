#pragma once

#include "services/cli/job_options.hpp"

namespace fles::cli {

/// Reconstructs a hit file into a result folder in this process, and reports on standard output.
void run_reco_job(const JobOptions& options);

}  // namespace fles::cli
