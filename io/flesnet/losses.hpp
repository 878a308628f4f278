#pragma once

#include <cstdint>
#include <vector>

#include "io/slices/source.hpp"

namespace fles::io::flesnet {

/// What was left out, or was lost before it reached us. docs/flesnet.md explains each count.
struct Losses {
  std::uint64_t messages_undecodable = 0;
  std::uint64_t timeslices_missing = 0;
  std::uint64_t timeslices_flagged = 0;
  std::uint64_t records_out_of_order = 0;
  std::uint64_t components_dropped = 0;
  std::uint64_t microslices_not_sts = 0;
  std::uint64_t microslices_unknown_format = 0;
  std::uint64_t microslices_bad_crc = 0;
  std::uint64_t microslices_malformed = 0;
  std::uint64_t microslices_flagged = 0;
  std::uint64_t digis_unconnected = 0;
  std::uint64_t digis_mistimed = 0;
  std::uint64_t digis_after_missed_event = 0;

  /// Those that are not zero.
  [[nodiscard]] io::Losses by_name() const {
    io::Losses counts{{"messages_undecodable", messages_undecodable},
                      {"timeslices_missing", timeslices_missing},
                      {"timeslices_flagged", timeslices_flagged},
                      {"records_out_of_order", records_out_of_order},
                      {"components_dropped", components_dropped},
                      {"microslices_not_sts", microslices_not_sts},
                      {"microslices_unknown_format", microslices_unknown_format},
                      {"microslices_bad_crc", microslices_bad_crc},
                      {"microslices_malformed", microslices_malformed},
                      {"microslices_flagged", microslices_flagged},
                      {"digis_unconnected", digis_unconnected},
                      {"digis_mistimed", digis_mistimed},
                      {"digis_after_missed_event", digis_after_missed_event}};
    std::erase_if(counts, [](const auto& count) { return count.second == 0; });
    return counts;
  }
};

}  // namespace fles::io::flesnet
