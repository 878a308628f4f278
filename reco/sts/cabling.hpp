#pragma once

#include <cstdint>
#include <vector>

#include "reco/data/digis.hpp"
#include "reco/sts/words.hpp"

// A Mapping as flat tables, which any back end can hold. ASICs that are set alike share their rows.

namespace fles {

struct alignas(16) CabledAsic {
  std::uint32_t address;
  int time_offset_ns;
  int first_response;  ///< Its row for the ADC value 0, or kNone for an e-link that the mapping lacks.
  int first_wire;      ///< Its row for the channel 0.
};

struct alignas(8) AdcResponse {
  int walk_ns;
  int charge;  ///< Zero below the least ADC value.
};

/// What a word with an ADC value stands for.
struct UnpackedWord {
  enum Outcome { kDigi, kUnconnected, kSuppressed };

  Outcome outcome;
  int shift_ns;  ///< Added to the time that the word states.
  std::uint32_t address, channel;
  std::uint16_t charge;
};

struct CablingView {
  const CabledAsic* asics;  ///< kLinks for each eq_id.
  const AdcResponse* responses;
  const std::int16_t* channels;  ///< The module's, or kNone where the mapping masks it.

  /// The walks and the charges of some rows of `responses`.
  template <class L>
  [[nodiscard]] FLES_INLINE Halves<typename L::Index> responses_at(const typename L::Index& rows) const {
    return L::gather(reinterpret_cast<const std::uint64_t*>(responses), rows);
  }

  /// `first_asic` is that of the word's Equipment.
  [[nodiscard]] FLES_INLINE UnpackedWord unpack(Word word, int first_asic) const {
    const CabledAsic asic = asics[first_asic + word.link()];
    if (asic.first_response == kNone) return {UnpackedWord::kUnconnected, 0, 0, 0, 0};
    const AdcResponse response = responses[asic.first_response + word.adc()];
    const int channel = channels[asic.first_wire + word.channel()];
    return {response.charge == 0 || channel == kNone ? UnpackedWord::kSuppressed : UnpackedWord::kDigi,
            response.walk_ns - asic.time_offset_ns, asic.address, static_cast<std::uint32_t>(channel),
            static_cast<std::uint16_t>(response.charge)};
  }
};

/// One eq_id.
struct Equipment {
  int first_asic = 0;
  int least_shift_ns = 0, most_shift_ns = 0;  ///< They bound UnpackedWord::shift_ns, and zero.
};

class Cabling {
 public:
  /// Throws std::invalid_argument for an impossible ASIC.
  explicit Cabling(const Mapping& mapping);

  /// One that the mapping lacks has no e-link connected.
  [[nodiscard]] const Equipment& equipment(std::uint16_t eq_id) const { return equipment_[eq_id]; }

  /// No digi lies further than this from the start of its epoch.
  [[nodiscard]] std::int64_t reach_ns() const { return reach_ns_; }

  /// In the host's memory.
  [[nodiscard]] CablingView view() const { return {asics.data(), responses.data(), channels.data()}; }

  std::vector<CabledAsic> asics;
  std::vector<AdcResponse> responses;
  std::vector<std::int16_t> channels;

 private:
  std::vector<Equipment> equipment_;
  std::int64_t reach_ns_ = kEpochNs;
};

}  // namespace fles
