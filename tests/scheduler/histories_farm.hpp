#pragma once

#include <cstdint>
#include <stdexcept>

#include "scheduler/ledger.hpp"

namespace fles::scheduler::test {

/// What has happened in some histories, to show that they reach the policy's rare paths.
struct Coverage {
  Tally tally;
  std::uint64_t incomplete = 0;  ///< Slices that were done without a source.
  std::uint64_t takeovers = 0;
  std::uint64_t dismissals = 0;
  std::uint64_t late_results = 0;
  std::uint64_t input_losses = 0;  ///< Runs with missing timeslices in their ledger.
};

/// Runs the policy to its end in a random farm that meets random faults, all drawn from the seed. Throws
/// std::logic_error when a guarantee is broken. With `trace`, it prints every order and fault.
void play_history(std::uint64_t seed, Coverage& coverage, bool trace = false);

}  // namespace fles::scheduler::test
