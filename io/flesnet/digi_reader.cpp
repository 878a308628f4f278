#include "io/flesnet/digi_reader.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/links.hpp"
#include "io/flesnet/unpacker.hpp"

namespace fles::io::flesnet {
namespace {

/// Few enough for their digis to stay in the cache.
constexpr std::size_t kPieceBytes = std::size_t{1} << 18;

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
  DigiReader(std::unique_ptr<TimesliceSource> timeslices, const Mapping& mapping, Ending ending)
      : raw_(std::move(timeslices),
             {.ending = std::move(ending), .expected_links = expected_links(mapping), .piece_bytes = kPieceBytes}),
        cabling_(mapping) {
    for (const auto& [eq_id, links] : mapping.equipment) {
      least_shift_ns_ = std::min(least_shift_ns_, cabling_.equipment(eq_id).least_shift_ns);
    }
  }

  State read(Digis& digis) override {
    epochs_.clear();
    if (const State state = raw_.read(epochs_); state != State::kMore) return state;
    for (const EpochWords& epoch : epochs_.rows) unpack(epoch, cabling_, held_, unpacked_);
    const std::int64_t raw_ns = raw_.complete_until_ns();
    std::int64_t end_ns = raw_ns == kMaxTimeNs ? raw_ns : raw_ns + least_shift_ns_;
    for (std::size_t row = 0; raw_.ended() && row < held_.size(); ++row)
      end_ns = std::max(end_ns, held_[row].time_ns + 1);
    give_until(end_ns, digis);
    return State::kMore;
  }

  [[nodiscard]] std::int64_t complete_until_ns() const override { return complete_until_ns_; }

  [[nodiscard]] std::vector<Loss> take_lost_time() override { return raw_.take_lost_time(); }
  [[nodiscard]] io::Losses losses() const override {
    Losses all = raw_.counts();
    return (all += unpacked_).by_name();
  }

 private:
  void give_until(std::int64_t end_ns, Digis& digis) {
    if (end_ns <= complete_until_ns_) return;
    complete_until_ns_ = end_ns;
    const auto due =
        std::partition(held_.begin(), held_.end(), [end_ns](const Digi& digi) { return digi.time_ns < end_ns; });
    sort_into({held_.begin(), due}, sorted_);
    held_.erase(held_.begin(), due);
    for (const Digi& digi : sorted_) digis.push_back(digi);
  }

  RawReader raw_;
  Cabling cabling_;
  int least_shift_ns_ = 0;
  Losses unpacked_;
  Epochs epochs_;
  std::vector<Digi> held_;  ///< Unpacked, but earlier ones may still come.
  std::vector<Digi> sorted_;
  std::int64_t complete_until_ns_ = -kMaxTimeNs;
};

}  // namespace

std::unique_ptr<DigiSource> open_digis(const std::vector<std::string>& inputs, const Mapping& mapping, Ending ending) {
  return digis_of(open_timeslices(inputs, Order::kByTime), mapping, std::move(ending));
}

std::unique_ptr<DigiSource> digis_of(std::unique_ptr<TimesliceSource> timeslices, const Mapping& mapping,
                                     Ending ending) {
  return std::make_unique<DigiReader>(std::move(timeslices), mapping, std::move(ending));
}

}  // namespace fles::io::flesnet
