#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "io/slices/feed.hpp"
#include "io/slices/piece.hpp"
#include "io/slices/recycler.hpp"

namespace fles::io {

/// An input of any kind as one sequence of pieces.
class Stream {
 public:
  using AnyFeed = std::variant<Feed<Hits>, Feed<Digis>, Feed<Epochs>>;

  /// `beside` has the hits of further detectors. They end soon after the main input.
  explicit Stream(AnyFeed main, std::optional<Feed<Hits>> beside = std::nullopt)
      : main_(std::move(main)), beside_(std::move(beside)) {}

  /// About so many of the coming rows before `end_ns`. It does not wait long for a slow input, so there may be none
  /// although more will come.
  [[nodiscard]] std::shared_ptr<Piece> read(std::int64_t end_ns, std::size_t rows);

  // As in Feed.
  [[nodiscard]] std::optional<std::int64_t> next_time();
  [[nodiscard]] std::int64_t complete_until_ns() const;
  [[nodiscard]] Losses losses() const;
  [[nodiscard]] std::vector<Loss> take_losses();
  [[nodiscard]] double sort_seconds() const;
  [[nodiscard]] bool is_sorting() const;
  [[nodiscard]] InputEvents input_events(TimeRange range) const;
  [[nodiscard]] std::string fault() const;

  /// For a caller that wants its tables, and reads no pieces.
  [[nodiscard]] AnyFeed& main() { return main_; }

 private:
  [[nodiscard]] std::int64_t main_complete_until_ns() const;

  AnyFeed main_;
  std::optional<Feed<Hits>> beside_;
  std::int64_t last_main_ns_ = -kMaxTimeNs;
  bool beside_has_ended_ = false;
  Recycler<Hits> spare_hits_;
  Recycler<Digis> spare_digis_;
};

}  // namespace fles::io
