#include "io/flesnet/digi_reader.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/flesnet/unpacker.hpp"
#include "reco/data/time.hpp"

namespace fles::io::flesnet {
namespace {

/// A timeslice may have gigabytes, so it is unpacked in pieces of at least this many digis.
constexpr std::size_t kPieceDigis = std::size_t{1} << 16;
/// How long before the start of its microslice a hit may lie, and still find its place.
constexpr std::int64_t kEarlyNs = kEpochNs;

std::int64_t as_time(std::uint64_t ns) { return static_cast<std::int64_t>(std::min<std::uint64_t>(ns, kMaxTimeNs)); }

/// Buckets by time leave only short runs to be sorted by comparison.
void sort_into(std::span<const Digi> digis, std::vector<Digi>& sorted) {
  sorted.resize(digis.size());
  if (digis.empty()) return;
  const auto [first, last] = std::ranges::minmax(digis, {}, &Digi::time_ns);
  const std::int64_t begin_ns = first.time_ns;
  const auto shift = std::bit_width(static_cast<std::uint64_t>(last.time_ns - begin_ns) / digis.size());
  const auto bucket = [begin_ns, shift](const Digi& digi) { return (digi.time_ns - begin_ns) >> shift; };
  std::vector<std::size_t> places(bucket(last) + 2);
  for (const Digi& digi : digis) ++places[bucket(digi) + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (const Digi& digi : digis) sorted[places[bucket(digi)]++] = digi;
  std::size_t begin = 0;
  for (const std::size_t end : places) std::sort(sorted.begin() + std::exchange(begin, end), sorted.begin() + end);
}

class DigiReader final : public DigiSource {
 public:
  DigiReader(std::unique_ptr<TimesliceSource> timeslices, Mapping mapping, Ending ending)
      : timeslices_(std::move(timeslices)), mapping_(std::move(mapping)), ending_(std::move(ending)) {
    for (const auto& [eq_id, links] : mapping_.equipment) {
      for (const std::optional<Asic>& asic : links) {
        if (asic) early_ns_ = std::max(early_ns_, kEarlyNs + asic->time_offset_ns);
      }
    }
  }

  State read(Digis& digis) override {
    if (damage_) throw FileError(*damage_);
    if (ended_) return State::kEnded;
    if (!queue_.empty() || take_timeslice()) {
      unpack_piece();
      const std::int64_t next_ns = queue_.empty() ? kMaxTimeNs : as_time(queue_.back()->descriptor.idx);
      give_until(std::min(next_ns, next_timeslice_ns_) - early_ns_, digis);
      return State::kMore;
    }
    if (!ended_) return State::kIdle;
    // What is cut off or left unread may lie anywhere behind the last digi.
    std::int64_t end_ns = !damage_ && timeslices_->ended() ? kMaxTimeNs : complete_until_ns_;
    for (const Digi& digi : held_) end_ns = std::max(end_ns, digi.time_ns + 1);
    give_until(end_ns, digis);
    return State::kMore;
  }

  [[nodiscard]] std::int64_t complete_until_ns() const override { return complete_until_ns_; }
  [[nodiscard]] io::Losses losses() const override { return losses_.by_name(); }

 private:
  bool take_timeslice() {
    ended_ = ending_.reached(taken_);
    if (ended_) return false;
    const Timeslice* timeslice = nullptr;
    try {
      timeslice = timeslices_->next(losses_);
    } catch (const FileError& error) {
      damage_ = error;
    }
    ended_ = damage_ || timeslices_->ended();
    if (timeslice == nullptr) return false;
    ++taken_;
    if (follows_in_time(*timeslice)) enqueue(*timeslice);
    return true;
  }

  /// Also notes how early the microslices of the next timeslice can start.
  bool follows_in_time(const Timeslice& timeslice) {
    std::int64_t first_ns = kMaxTimeNs;
    std::int64_t last_ns = 0;
    std::int64_t core_end_ns = kMaxTimeNs;
    for (const auto& [flags, microslices] : timeslice.components) {
      if (microslices.empty() || !is_sts(microslices[0].descriptor)) continue;
      first_ns = std::min(first_ns, as_time(microslices.front().descriptor.idx));
      last_ns = std::max(last_ns, as_time(microslices.back().descriptor.idx));
      const std::size_t behind_core = std::min<std::size_t>(timeslice.num_core, microslices.size() - 1);
      core_end_ns = std::min(core_end_ns, as_time(microslices[behind_core].descriptor.idx));
    }
    if (first_ns == kMaxTimeNs) return true;
    const bool states_core = timeslice.start_time != 0 && timeslice.duration != 0;
    const std::int64_t start_ns = states_core ? as_time(timeslice.start_time) : first_ns;
    // Without a stated core, one stale component must not cost the others their place.
    if ((states_core ? start_ns : last_ns) < last_start_ns_) {
      ++losses_.records_out_of_order;
      return false;
    }
    last_start_ns_ = start_ns;
    if (states_core) core_end_ns = as_time(timeslice.start_time + timeslice.duration);
    leading_overlap_ns_ = std::max(leading_overlap_ns_, std::min(start_ns - first_ns, as_time(timeslice.duration)));
    next_timeslice_ns_ = std::min(core_end_ns - leading_overlap_ns_, last_ns);
    return true;
  }

  void enqueue(const Timeslice& timeslice) {
    for (const Component& component : timeslice.components) {
      if (component.microslices.empty()) continue;
      const MicrosliceDescriptor& first = component.microslices[0].descriptor;
      std::set<std::uint64_t>& seen = seen_[{first.sys_id, first.eq_id}];
      seen.erase(seen.begin(), seen.lower_bound(first.idx));
      for (const Microslice& microslice : component.microslices) {
        if (seen.insert(microslice.descriptor.idx).second) queue_.push_back(&microslice);
      }
    }
    std::ranges::stable_sort(queue_, std::greater(), [](const Microslice* each) { return each->descriptor.idx; });
  }

  void unpack_piece() {
    const std::size_t before = held_.size();
    for (std::uint64_t idx = 0; !queue_.empty(); queue_.pop_back()) {
      const Microslice& microslice = *queue_.back();
      if (std::exchange(idx, microslice.descriptor.idx) != microslice.descriptor.idx &&
          held_.size() - before >= kPieceDigis) {
        break;
      }
      unpack(microslice, mapping_, held_, losses_);
    }
    const auto late = std::remove_if(held_.begin() + before, held_.end(),
                                     [this](const Digi& digi) { return digi.time_ns < complete_until_ns_; });
    losses_.digis_mistimed += held_.end() - late;
    held_.erase(late, held_.end());
  }

  void give_until(std::int64_t end_ns, Digis& digis) {
    if (end_ns <= complete_until_ns_) return;
    complete_until_ns_ = end_ns;
    const auto due =
        std::partition(held_.begin(), held_.end(), [end_ns](const Digi& digi) { return digi.time_ns < end_ns; });
    sort_into({held_.begin(), due}, sorted_);
    held_.erase(held_.begin(), due);
    std::size_t row = digis.size();
    digis.resize(row + sorted_.size());
    for (const Digi& digi : sorted_) {
      digis.time_ns[row] = digi.time_ns;
      digis.address[row] = digi.address;
      digis.channel[row] = digi.channel;
      digis.charge[row++] = digi.charge;
    }
  }

  std::unique_ptr<TimesliceSource> timeslices_;
  Mapping mapping_;
  Ending ending_;
  std::uint64_t taken_ = 0;
  Losses losses_;
  /// For each sys_id and eq_id, the `idx` of the microslices that an overlap may still repeat.
  std::map<std::pair<std::uint8_t, std::uint16_t>, std::set<std::uint64_t>> seen_;
  std::vector<const Microslice*> queue_;  ///< Of the current timeslice, the earliest last.
  std::vector<Digi> held_;                ///< Unpacked, but earlier ones may still come.
  std::vector<Digi> sorted_;
  std::int64_t early_ns_ = kEarlyNs;
  std::int64_t leading_overlap_ns_ = 0;
  std::int64_t last_start_ns_ = 0;
  std::int64_t next_timeslice_ns_ = early_ns_ - kMaxTimeNs;
  std::int64_t complete_until_ns_ = -kMaxTimeNs;
  std::optional<FileError> damage_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<DigiSource> open_digis(const std::vector<std::string>& inputs, const Mapping& mapping, Ending ending) {
  return digis_of(open_timeslices(inputs), mapping, std::move(ending));
}

std::unique_ptr<DigiSource> digis_of(std::unique_ptr<TimesliceSource> timeslices, const Mapping& mapping,
                                     Ending ending) {
  return std::make_unique<DigiReader>(std::move(timeslices), mapping, std::move(ending));
}

}  // namespace fles::io::flesnet
