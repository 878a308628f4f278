#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "io/setup/conditions_file.hpp"
#include "reco/detector/field_map.hpp"

namespace fles::io {

/// What a result was made from.
struct Provenance {
  struct Input {
    std::string name;
    std::uint64_t bytes = 0;  ///< Like the checksum, zero for a pipe or a publisher.
    std::uint64_t checksum = 0;
  };

  std::string program_version{};  ///< Of the run, which may be older than its export.
  std::string setup{};            ///< A setup file. Empty, like all below, if the run did not record it.
  std::uint64_t setup_checksum = 0;
  std::uint64_t field_checksum = 0;
  std::string configuration{};  ///< A farm's file that repeats the run.
  std::vector<Input> inputs{};
  FieldMap field{};       ///< The map that the setup names, if that is result_file::kField.
  std::string mapping{};  ///< The text, for raw words.
  /// If the run reprocesses selected events, original_summary_of() their result.
  std::string original_summary{};
  std::vector<Conditions> conditions{};  ///< Those that any slice has had, in order of time.

  /// Adds them unless they are null or there.
  void note(const Conditions* used) {
    const auto begin_of = [](const Conditions& each) { return each.valid.begin_ns; };
    if (used == nullptr) return;
    const auto place = std::ranges::lower_bound(conditions, used->valid.begin_ns, {}, begin_of);
    if (place == conditions.end() || place->valid.begin_ns != used->valid.begin_ns) conditions.insert(place, *used);
  }
};

}  // namespace fles::io
