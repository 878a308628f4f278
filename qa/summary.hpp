#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace fles::qa {

/// What scoring needs of a result's summary.json.
struct Summary {
  bool from_digis = false;
  bool keeps_all = true;
  std::uint64_t hits = 0;
  std::uint64_t tracks = 0;
  std::uint64_t events = 0;
  std::uint64_t candidates = 0;
  std::uint64_t windows_flagged = 0;
  std::map<std::string, std::uint64_t> seen{};  ///< For each line, the events that met it before the prescale.
};

/// Throws FileError.
[[nodiscard]] Summary read_summary(const std::filesystem::path& result);

}  // namespace fles::qa
