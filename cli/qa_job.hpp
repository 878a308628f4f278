#pragma once

#include <filesystem>
#include <optional>

#include "qa/display.hpp"

namespace fles::cli {

struct QaOptions {
  std::filesystem::path set;  ///< Empty: there is no truth.
  std::filesystem::path out;
  bool json = false;
  bool no_html = false;
  std::filesystem::path html;
  std::optional<qa::DisplayRange> display;
  std::filesystem::path tables;  ///< Only with truth.

  // Only without truth.
  std::uint64_t tracks = 1'000'000;
  std::filesystem::path residuals, sensors;
};

void run_qa_job(const QaOptions& options);

/// Prints the fate of these true particles, or without any a list of the lost ones.
void run_explain_job(const std::filesystem::path& set, const std::filesystem::path& out,
                     const std::vector<std::uint64_t>& particles);

}  // namespace fles::cli
