#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/options.hpp"
#include "benchmarks/report.hpp"
#include "reco/data/digis.hpp"

namespace fles::bench {

struct Input {
  std::string name;
  Setup setup;
  Hits hits;
  std::int64_t collisions;
  // For the sections that start processes.
  std::filesystem::path program{};
  std::string menu_text{};
  Digis digis{};  ///< Those of the hits, if they are known.
};

[[nodiscard]] std::vector<std::string> section_names();

/// Measures the chosen sections. `print` gets the report as text, piece by piece as it grows.
/// Throws std::invalid_argument for bad options before it measures anything.
[[nodiscard]] Report run(const Input& input, Options options, const std::function<void(const std::string&)>& print);

}  // namespace fles::bench
