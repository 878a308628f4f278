#pragma once

#include <cstdint>

namespace fles::scheduler {

/// An amount of room at a builder or a worker.
struct Credit {
  std::uint32_t slots = 0;  ///< One for each slice.
  std::uint64_t bytes = 0;
};

/// The room that a daemon has offered, and how much of it is taken.
struct Account {
  Credit offered;
  Credit used{};

  /// An idle daemon takes a slice of any size: one that fits nowhere would otherwise stall the run.
  [[nodiscard]] bool admits(std::uint64_t bytes) const {
    return used.slots == 0 || (used.slots < offered.slots && used.bytes + bytes <= offered.bytes);
  }
  void charge(std::uint64_t bytes) { used = {used.slots + 1, used.bytes + bytes}; }
  void refund(std::uint64_t bytes) { used = {used.slots - 1, used.bytes - bytes}; }
};

}  // namespace fles::scheduler
