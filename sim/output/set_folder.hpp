#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "io/flesnet/archive_set.hpp"
#include "reco/detector/setup.hpp"
#include "sim/options.hpp"

namespace fles::sim {

inline constexpr int kSetFormatVersion = 1;

struct SetFormats {
  bool csv = true;      ///< Hits and their truth.
  bool slices = false;  ///< Digis; or hits, if the setup has layers behind the tracker.
  bool tsa = false;     ///< With it, the digis of all formats have their times on the ticks of its clock.
  bool legacy_tsa = false;
  bool zstd_tsa = false;
  io::flesnet::Split split_tsa{};
};

struct SetCounts {
  std::uint64_t collisions = 0, particles = 0, crossings = 0;
  std::uint64_t digis = 0, noise_digis = 0;
  /// Of the tracker, if its hits were found: with `csv`, or for a setup with layers.
  std::uint64_t hits = 0, fake_hits = 0, hits_dropped = 0;
  std::array<std::uint64_t, kDetectorNames.size()> layer_hits{};  ///< For each Detector.
  bool has_hits = false;
};

/// Those that write_set() makes with the format `tsa`.
[[nodiscard]] std::vector<std::filesystem::path> archives_of_set(const std::filesystem::path& folder,
                                                                 const SetFormats& formats);

/// Simulates into a folder, as docs/reference/simulation.md describes it. The files get their names when all are whole,
/// and replace an earlier simulation's. `progress` is called after each piece. Throws as Simulation does, and
/// io::FileError.
SetCounts write_set(const std::filesystem::path& folder, const Setup& setup, const SimulationOptions& options,
                    const SetFormats& formats = {}, const std::function<void(const SetCounts&)>& progress = {});

}  // namespace fles::sim
