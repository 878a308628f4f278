#pragma once

#include "services/replay/job.hpp"

namespace fles::cli {

using farm::JobOptions;

/// Runs it, and tells the terminal.
void run_reco_job(const JobOptions& options);

}  // namespace fles::cli
