#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reco/reconstructor.hpp"

namespace fles {

/// The hits of one track, in any order: on three stations or more, and at most two on each.
using HitList = std::vector<std::uint64_t>;

enum class Precision {
  kSingle,  ///< What a Reconstructor computes, bit for bit.
  kDouble,  ///< The same formulas on the same input, as a reference for rounding errors. CPU only.
};

/// Fits tracks whose hits are already known. It keeps its threads and buffers between calls; make one call at a time.
///
/// Track `i` of a result is the fit of list `i`, with window 0 and index `i`. Lists may share hits, and masks do not
/// apply. A bad list, or a bad hit on one, throws std::invalid_argument with the list's number and the cause.
class Fitter {
 public:
  /// Of the settings, `fit` and `window_ns` count; times are rounded as they are in a window.
  /// Throws SetupError, std::invalid_argument for bad settings, or BackendError.
  explicit Fitter(const Setup& setup, const Settings& settings = {}, const Resources& resources = {},
                  Precision precision = Precision::kSingle);
  ~Fitter();
  Fitter(Fitter&& other) noexcept;
  Fitter& operator=(Fitter&& other) noexcept;

  /// The lists hold row numbers of `hits`.
  [[nodiscard]] Tracks fit_rows(const Hits& hits, std::span<const HitList> lists);
  /// The lists hold values of `Hits::id`.
  [[nodiscard]] Tracks fit_ids(const Hits& hits, std::span<const HitList> lists);

  /// The back end in use, never kAuto.
  [[nodiscard]] Backend backend() const;
  /// The back end for people, as in Reconstructor::description().
  [[nodiscard]] std::string description() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles
