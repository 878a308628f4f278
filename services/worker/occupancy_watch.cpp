#include "services/worker/occupancy_watch.hpp"

#include <algorithm>
#include <utility>

#include "io/flesnet/unpacker.hpp"
#include "reco/data/hash.hpp"
#include "reco/detector/sensors.hpp"
#include "services/monitor/module_list.hpp"

namespace fles::farm {

class OccupancyWatch::Sampler {
 public:
  Sampler(const Setup& setup, const Mapping& mapping)
      : modules_(list_modules(setup)), sensors_(setup), cabling_(mapping) {
    start_anew();
  }

  proto::Occupancy sample(const SliceInput& input) {
    stride_ = std::max(kLeastRowsPerSample, (input.rows() + kMostSamplesPerSlice - 1) / kMostSamplesPerSlice);
    // Each slice has its own draws, whichever worker takes it.
    seed_ = mixed(static_cast<std::uint64_t>(input.core.begin_ns));
    passed_ = 0;
    draw(0);
    for (const std::span<const EpochWords> epochs : input.raw) {
      for (const EpochWords& epoch : epochs) {
        if (input.core.contains(epoch.time_ns)) pass(epoch.count, [&](std::size_t row) { count_word(epoch, row); });
      }
    }
    for (const DigisView& part : input.digis) {
      const DigisView core = within(part, input.core);
      pass(core.size(), [&](std::size_t row) { count(core.address[row], core.channel[row]); });
    }
    return samples_ < modules_.addresses_size() ? proto::Occupancy() : start_anew();
  }

 private:
  /// One row of each `stride_`, at random, so that no pattern of the input can match it.
  void draw(std::uint64_t stretch) { next_ = stretch * stride_ + mixed(seed_ + stretch) % stride_; }

  template <class Visit>
  void pass(std::uint64_t rows, const Visit& visit) {
    for (; next_ < passed_ + rows; draw(next_ / stride_ + 1)) visit(next_ - passed_);
    passed_ += rows;
  }

  void count_word(const EpochWords& epoch, std::size_t row) {
    const Word word = io::flesnet::word_of(epoch, row);
    if (!word.is_digi()) return;
    const UnpackedWord digi = cabling_.view().unpack(word, cabling_.equipment(epoch.eq_id).first_asic);
    if (digi.outcome == UnpackedWord::kDigi) count(digi.address, digi.channel);
  }

  void count(std::uint32_t address, std::uint32_t channel) {
    const SensorsView sensors = sensors_.view();
    const ModuleEntry& entry = sensors.find(address);
    if (channel >= entry.channels || sensors.is_masked(entry, channel)) return;
    ++(*gathered_.mutable_digis())[entry.module];
    ++samples_;
  }

  /// Returns what has been gathered.
  proto::Occupancy start_anew() {
    proto::Occupancy empty;
    empty.set_layout(modules_.layout());
    empty.mutable_digis()->Resize(modules_.addresses_size(), 0);
    samples_ = 0;
    return std::exchange(gathered_, empty);
  }

  proto::Status::Modules modules_;
  Sensors sensors_;
  Cabling cabling_;
  proto::Occupancy gathered_;
  int samples_ = 0;
  std::uint64_t stride_ = 1;
  std::uint64_t seed_ = 0;
  std::uint64_t passed_ = 0;  ///< Rows of this slice.
  std::uint64_t next_ = 0;
};

OccupancyWatch::OccupancyWatch(const Setup& setup, const Mapping& mapping)
    : sampler_(std::make_unique<Sampler>(setup, mapping)) {}

OccupancyWatch::~OccupancyWatch() = default;

proto::Occupancy OccupancyWatch::sample(const SliceInput& input) { return sampler_->sample(input); }

}  // namespace fles::farm
