#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
  /// The lost time, and the rise of those counts, since the last call. None begins before what complete_until_ns()
  /// was then.
  [[nodiscard]] std::vector<Loss> take_losses() { return std::exchange(new_losses_, {}); }
  [[nodiscard]] double sort_seconds() const { return source_->sort_seconds(); }
  [[nodiscard]] bool is_sorting() const { return source_->is_sorting(); }
  [[nodiscard]] InputEvents input_events(TimeRange range) const { return source_->input_events(range); }
  /// Why the stream has ended early, if it has.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  [[nodiscard]] bool used_up() const { return next_row_ == piece_.size(); }
  void refill();
  /// The time from `ns` on must not count as live.
  void end_early(std::int64_t ns, std::string fault);
  void note_losses();
  void limit_length();

  std::unique_ptr<Source<Table>> source_;
  OnFault on_fault_;
  StationMask stations_;
  Table piece_;
  std::size_t next_row_ = 0;
  std::int64_t source_until_ns_ = -kMaxTimeNs;
  bool begun_ = false;

  std::string fault_;
  std::vector<Loss> new_losses_;
  std::map<std::string, std::uint64_t> counts_;  ///< As far as they have been noted.
  std::int64_t first_ns_ = 0;
  std::uint64_t rows_ = 0;  ///< Since then.
};

/// A table of hits as a source.
class TextHits final : public Source<Hits> {
 public:
  TextHits(const std::filesystem::path& path, const Setup& setup, Ordering ordering,
           StationMask stations = kAllStations);

  [[nodiscard]] State read(Hits& hits) override;
  [[nodiscard]] std::int64_t complete_until_ns() const override { return latest_ns_; }
  [[nodiscard]] double sort_seconds() const override { return stream_.sort_seconds(); }
  [[nodiscard]] bool is_sorting() const override { return stream_.is_sorting(); }
  [[nodiscard]] InputEvents input_events(TimeRange range) const override { return stream_.input_events(range); }
  [[nodiscard]] Losses losses() const override { return {counts_.begin(), counts_.end()}; }
  [[nodiscard]] std::vector<Loss> take_lost_time() override;

 private:
  HitStream stream_;
  std::vector<Loss> lost_time_;  ///< The latest first.
  std::map<std::string, std::uint64_t> counts_;
  std::int64_t latest_ns_ = -kMaxTimeNs;
};

}  // namespace fles::io
