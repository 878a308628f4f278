#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/files/io_threads.hpp"
#include "io/flesnet/build_node.hpp"
#include "io/flesnet/coverage.hpp"
#include "io/flesnet/microslice_queue.hpp"
#include "io/flesnet/timeslice_source.hpp"
#include "io/slices/epochs.hpp"

namespace fles::io::flesnet {

/// When to end before the input does. What has been taken in by then is still given.
struct Ending {
  std::optional<std::uint64_t> max_timeslices{};
  std::function<bool()> stop{};  ///< Asked before each timeslice, and ten times a second while a publisher is silent.

  [[nodiscard]] bool reached(std::uint64_t timeslices) const {
    return max_timeslices == timeslices || (stop && stop());
  }
};

/// Returns what keeps a timeslice in its producer's buffer, or null if it is to be copied.
using Borrow = std::function<std::shared_ptr<const void>(const Timeslice&)>;

struct RawOptions {
  Ending ending{};
  std::function<bool(std::uint16_t eq_id)> takes_link{};  ///< Unset: all. The others' payloads are not read.
  std::vector<std::uint16_t> expected_links{};  ///< In order. Time in which one of them is lost is incomplete.
  int threads = 1;
  BlockAllocator allocate{};  ///< Unset: recycling_allocator(). Only the thread that reads calls it.
  /// About how much one read() takes in, counting all links. So readers of any links end their pieces at the same
  /// times, and agree on which epochs have come too late.
  std::uint64_t piece_bytes = std::uint64_t{32} << 20;
  std::function<void(TimeRange)> on_timeslice{};  ///< It gets the core of each one that is taken in.
  std::optional<BuildNode> node{};
  Borrow borrow{};  ///< Unset: all words are copied.
};

/// The raw words of the STS, checked and divided into epochs but not unpacked. A microslice that overlaps repeat is
/// read once.
class RawReader final : public Source<Epochs> {
 public:
  /// The timeslices must be in Order::kByTime.
  RawReader(std::unique_ptr<TimesliceSource> timeslices, RawOptions options);

  [[nodiscard]] State read(Epochs& epochs) override;
  [[nodiscard]] std::int64_t complete_until_ns() const override { return complete_until_ns_; }
  [[nodiscard]] io::Losses losses() const override { return losses_.by_name(); }
  [[nodiscard]] std::vector<Loss> take_lost_time() override;

  [[nodiscard]] const Losses& counts() const { return losses_; }
  /// Whether the last rows have been given.
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  struct Payload {
    const Microslice* microslice;
    char* place;
    const char* fault = nullptr;
    bool gave_words = false;
  };
  /// What one thread reads at a time.
  struct Task {
    std::span<Payload> payloads{};
    std::vector<EpochWords> epochs{};
    Losses losses{};
  };

  [[nodiscard]] bool take_timeslice();
  void read_piece();
  [[nodiscard]] std::size_t plan_tasks();
  static void run(Task& task);
  void hold(std::span<const Task> tasks);
  void give_until(std::int64_t end_ns, Epochs& epochs);
  void compact_held();
  [[nodiscard]] char* place_for(const Microslice& microslice);
  [[nodiscard]] char* make_room(std::size_t bytes);

  std::unique_ptr<TimesliceSource> timeslices_;
  RawOptions options_;
  Coverage coverage_;
  std::uint64_t taken_ = 0;
  MicrosliceQueue queue_;
  Losses losses_;
  std::vector<Payload> payloads_;
  std::vector<Task> tasks_;
  BlockFiller filler_;
  IoThreads threads_;
  Epochs held_;  ///< Read, but earlier ones may still come. Only its rows and blocks are kept up.
  Epochs spare_;
  std::shared_ptr<const std::byte> loan_;  ///< The buffer, while the timeslice in the queue may stay there.
  std::size_t loan_bytes_ = 0;
  std::int64_t complete_until_ns_ = -kMaxTimeNs;
  std::optional<FileError> damage_;
  bool ended_ = false;
};

}  // namespace fles::io::flesnet
