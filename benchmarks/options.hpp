#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reco/menu.hpp"
#include "reco/reconstructor.hpp"

namespace fles::bench {

struct Options {
  Settings settings;
  Menu menu;
  /// `threads` is the most to use, and `backend` is not read: each measurement sets its own.
  Resources resources;
  std::vector<std::string> sections{};  ///< Empty: all.
  double seconds = 0.5;                 ///< How long each measurement is repeated.
  /// Tracks or collisions that a thread takes in one call.
  std::vector<int> batch_sizes{1, 10, 100, 1000};
  std::vector<double> rates_mhz{0.1, 1, 5, 10, 20};
  std::int64_t cpu_collisions = 100;       ///< The least for each thread in a stream for the CPU.
  std::int64_t gpu_collisions = 0;         ///< The least in a stream for the GPU. Zero: what fills it twice.
  std::filesystem::path shipped_folder{};  ///< It holds cbm-muon.toml and cbm-electron.toml.
  std::filesystem::path ring_events{};     ///< A file of RICH events. Empty: simulated ones.

  [[nodiscard]] Resources on(Backend backend, int threads) const {
    Resources chosen = resources;
    chosen.backend = backend;
    chosen.threads = threads;
    return chosen;
  }
};

}  // namespace fles::bench
