#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/data/tracks.hpp"

// What must hold for any result, and ways to compare two.
namespace fles::test {

using IdList = std::vector<std::uint64_t>;

/// Unlike ==, this tells -0 from 0.
[[nodiscard]] testing::AssertionResult same_bytes(const Tracks& a, const Tracks& b);

/// Every number is finite, every variance is positive, and no correlation exceeds 1.
[[nodiscard]] testing::AssertionResult fits_are_sound(const Tracks& tracks);

/// Tracks are numbered in order, none appears twice, and each has known hits in order of z, on three stations or more.
[[nodiscard]] testing::AssertionResult lists_are_sound(const Tracks& tracks, const Hits& hits);

/// Whether `action` throws an Error whose message holds `part`.
template <class Error, class Action>
[[nodiscard]] testing::AssertionResult throws(const std::string& part, const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    if (std::string(error.what()).find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << part << '"';
  }
  return testing::AssertionFailure() << "no error says \"" << part << '"';
}

[[nodiscard]] IdList ids_of(const Tracks& tracks, const Track& track);

/// The tracks by their hits, without what says where they stand in the result.
[[nodiscard]] std::map<IdList, Track> by_hits(const Tracks& tracks);

}  // namespace fles::test
