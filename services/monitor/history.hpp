#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>

#include "proto/status.pb.h"

namespace fles::farm {

/// The last ten minutes of a run, so that a page shows them as soon as it is opened.
class History {
 public:
  static constexpr std::array<std::string_view, 5> kNames{"events", "selected", "tracks", "hits", "input_bytes"};
  using Totals = std::array<std::uint64_t, kNames.size()>;

  struct Sample {
    double seconds;  ///< Of the run.
    Totals totals;   ///< They never fall, even when a source leaves with its count.
  };

  [[nodiscard]] static Totals totals_of(const proto::Status& status);

  /// Another run starts it anew.
  void add(const proto::Status& status);

  [[nodiscard]] const std::deque<Sample>& samples() const { return samples_; }
  /// A second, over the last ten seconds. Until there are two samples, over the run.
  [[nodiscard]] std::array<double, kNames.size()> rates() const;

 private:
  std::uint64_t run_ = 0;
  Totals reported_{};
  std::deque<Sample> samples_;
};

}  // namespace fles::farm
