#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "io/slices/piece.hpp"
#include "proto/status.pb.h"
#include "reco/data/losses.hpp"

namespace fles::farm {

/// Counts the words and the errors of a source's links. Its times are the seconds of any steady clock.
class LinkWatch {
 public:
  /// The eq_ids from which this source expects data. Others are passed over.
  explicit LinkWatch(std::span<const std::uint16_t> links = {});

  /// Call it for each attempt to read, also one that gave nothing: only then does silence count.
  void add(const io::Piece& piece, std::span<const Loss> losses, double seconds);

  /// There is one a second from the first attempt on, and one as soon as the input has ended.
  [[nodiscard]] std::optional<proto::LinkReport> take_report(double seconds, bool input_has_ended = false);

 private:
  struct Link {
    std::uint16_t id;
    double age_seconds = 0;
  };

  std::vector<Link> links_;           ///< In order.
  std::vector<std::uint64_t> words_;  ///< By eq_id, so that an epoch costs one addition.
  std::map<std::uint16_t, proto::LinkReport::Errors> errors_;
  bool has_read_ = false;
  std::optional<double> reported_seconds_;
};

}  // namespace fles::farm
