#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/flesnet/outlet.hpp"

namespace fles::io::flesnet {

struct ReplayOptions {
  /// Timeslices a second, of all archives together. Unset: as fast as the slowest consumer takes them.
  std::optional<double> rate_hz{};
  std::function<bool()> stop{};  ///< Asked at least ten times a second.
};

/// Stands in for flesnet: offers each of several archives to live consumers at an address of its own.
class Replay {
 public:
  /// Takes the addresses: consecutive ports from "tcp://HOST:PORT", or any free ones for port 0; or "shm://NAME", with
  /// "-0", "-1" and so on for several. Throws FileError.
  Replay(const std::string& address, std::uint32_t count);

  [[nodiscard]] std::vector<std::string> addresses() const;

  /// Waits until each address has a consumer, and offers the timeslices in the order of their indices. A slow consumer
  /// holds all up, and loses nothing. Returns the number of records. Throws FileError.
  std::uint64_t run(const std::vector<std::filesystem::path>& archives, const ReplayOptions& options = {});

 private:
  std::vector<std::unique_ptr<Outlet>> outlets_;
};

}  // namespace fles::io::flesnet
