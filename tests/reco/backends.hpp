#pragma once

#include <gtest/gtest.h>

#include <string>

#include "reco/reconstructor.hpp"
#include "sim/telescope.hpp"
#include "tests/reco/checks.hpp"

namespace fles::test {

/// A test that runs on each back end, and is skipped where that is absent. The parameter is a back end's name, or that
/// of an instruction set.
class OnEveryBackend : public testing::TestWithParam<std::string> {
 protected:
  // GoogleTest has a private member of this name, to catch a misspelt SetUp.
  using Setup = fles::Setup;

  void SetUp() override {
    try {
      const Reconstructor probe(sim::make_setup({.strips = 3, .field = 0}), {}, resources(1));
    } catch (const BackendError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] static Resources resources(int threads = 2) {
    if (const auto backend = backend_named(GetParam())) return {.backend = *backend, .threads = threads};
    return {.backend = Backend::kSimd, .threads = threads, .instruction_set = GetParam()};
  }

  /// The tracks of this back end. Fails the test unless they are sound, and the very bytes of one scalar thread.
  [[nodiscard]] static Tracks reconstruct(const Setup& setup, const Hits& hits, const Settings& settings = {}) {
    Tracks tracks = Reconstructor(setup, settings, resources()).run(hits);
    EXPECT_TRUE(same_bytes(tracks, Reconstructor(setup, settings, {Backend::kScalar, 1}).run(hits)));
    EXPECT_TRUE(fits_are_sound(tracks));
    EXPECT_TRUE(lists_are_sound(tracks, hits));
    return tracks;
  }
};

}  // namespace fles::test

/// Defines the test suite `Suite`, whose TEST_P cases are then named like On/Suite.Case/avx2.
#define FLES_SUITE_ON(Suite, ...)                                                              \
  class Suite : public fles::test::OnEveryBackend {}; /* NOLINT(bugprone-macro-parentheses) */ \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), [](const auto& test) { return test.param; })
#define FLES_SUITE_ON_EVERY_BACKEND(Suite) FLES_SUITE_ON(Suite, "scalar", "sse2", "avx2", "avx512", "cuda")
/// For a class that stays on the cores, whatever its resources name.
#define FLES_SUITE_ON_EVERY_CPU(Suite) FLES_SUITE_ON(Suite, "scalar", "sse2", "avx2", "avx512")
