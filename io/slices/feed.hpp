#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "io/hits/hit_stream.hpp"
#include "io/slices/source.hpp"

namespace fles::io {

/// What a FileError in mid-stream does.
enum class OnFault {
  kThrow,
  kEnd,  ///< It ends the stream and is kept in fault(), unless nothing could be read before it.
};

/// Hands out a source's Hits or Digis of some stations, or its Epochs, in portions of the caller's choice.
template <class Table>
class Feed {
 public:
  static constexpr std::int64_t kEnd = std::numeric_limits<std::int64_t>::max();

  explicit Feed(std::unique_ptr<Source<Table>> source, OnFault on_fault = OnFault::kThrow,
                StationMask stations = kAllStations);

  /// Appends at most `count` of the coming rows before `end_ns`, and returns how many. It asks the source at most
  /// once, so there may be none although more will come.
  std::size_t read_some(std::int64_t end_ns, Table& rows, std::size_t count);
  /// The same, but waits for the source until there are that many rows, or no more before `end_ns`.
  void read_before(std::int64_t end_ns, Table& rows, std::size_t count = std::numeric_limits<std::size_t>::max());
  /// Waits for the next row and tells its time, or nothing at the end. It lets a caller jump over gaps.
  [[nodiscard]] std::optional<std::int64_t> next_time();

  /// No row before this is still to come. kEnd after the last.
  [[nodiscard]] std::int64_t complete_until_ns() const;
  [[nodiscard]] Losses losses() const { return source_->losses(); }
  [[nodiscard]] double sort_seconds() const { return source_->sort_seconds(); }
  [[nodiscard]] InputEvents input_events(TimeRange range) const { return source_->input_events(range); }
  /// Why the stream has ended early, if it has.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  [[nodiscard]] bool used_up() const { return next_row_ == piece_.size(); }
  void refill();

  std::unique_ptr<Source<Table>> source_;
  OnFault on_fault_;
  StationMask stations_;
  Table piece_;
  std::size_t next_row_ = 0;
  std::int64_t source_until_ns_ = -kMaxTimeNs;
  bool begun_ = false;
  std::string fault_;
};

/// A table of hits as a source.
class TextHits final : public Source<Hits> {
 public:
  TextHits(const std::filesystem::path& path, const Setup& setup, Ordering ordering,
           StationMask stations = kAllStations)
      : stream_(path, setup, ordering, stations) {}

  [[nodiscard]] State read(Hits& hits) override;
  [[nodiscard]] std::int64_t complete_until_ns() const override { return latest_ns_; }
  [[nodiscard]] double sort_seconds() const override { return stream_.sort_seconds(); }
  [[nodiscard]] InputEvents input_events(TimeRange range) const override { return stream_.input_events(range); }

 private:
  HitStream stream_;
  std::int64_t latest_ns_ = -kMaxTimeNs;
};

}  // namespace fles::io
