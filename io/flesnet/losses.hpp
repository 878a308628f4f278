#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "io/slices/source.hpp"

namespace fles::io::flesnet {

/// What was left out, or was lost before it reached us. docs/reference/flesnet.md explains each count.
struct Losses {
  std::uint64_t messages_undecodable = 0;
  std::uint64_t producers_lost = 0;
  std::uint64_t timeslices_missing = 0;
  std::uint64_t timeslices_flagged = 0;
  std::uint64_t timeslices_repeated = 0;
  std::uint64_t timeslices_restamped = 0;
  std::uint64_t records_out_of_order = 0;
  std::uint64_t components_dropped = 0;
  std::uint64_t components_missing = 0;
  std::uint64_t microslices_missing = 0;
  std::uint64_t microslices_not_sts = 0;
  std::uint64_t microslices_unknown_format = 0;
  std::uint64_t microslices_bad_crc = 0;
  std::uint64_t microslices_malformed = 0;
  std::uint64_t microslices_flagged = 0;
  std::uint64_t digis_unconnected = 0;
  std::uint64_t digis_suppressed = 0;
  std::uint64_t digis_mistimed = 0;
  std::uint64_t digis_after_missed_event = 0;

  [[nodiscard]] static constexpr auto counts() {
    return std::to_array<std::pair<const char*, std::uint64_t Losses::*>>({
        {"messages_undecodable", &Losses::messages_undecodable},
        {"producers_lost", &Losses::producers_lost},
        {"timeslices_missing", &Losses::timeslices_missing},
        {"timeslices_flagged", &Losses::timeslices_flagged},
        {"timeslices_repeated", &Losses::timeslices_repeated},
        {"timeslices_restamped", &Losses::timeslices_restamped},
        {"records_out_of_order", &Losses::records_out_of_order},
        {"components_dropped", &Losses::components_dropped},
        {"components_missing", &Losses::components_missing},
        {"microslices_missing", &Losses::microslices_missing},
        {"microslices_not_sts", &Losses::microslices_not_sts},
        {"microslices_unknown_format", &Losses::microslices_unknown_format},
        {"microslices_bad_crc", &Losses::microslices_bad_crc},
        {"microslices_malformed", &Losses::microslices_malformed},
        {"microslices_flagged", &Losses::microslices_flagged},
        {"digis_unconnected", &Losses::digis_unconnected},
        {"digis_suppressed", &Losses::digis_suppressed},
        {"digis_mistimed", &Losses::digis_mistimed},
        {"digis_after_missed_event", &Losses::digis_after_missed_event},
    });
  }

  /// Whether a reader of some links counts this loss for those alone. All readers meet the other losses alike.
  [[nodiscard]] static bool is_of_one_link(std::string_view name) {
    return (name.starts_with("microslices_") && name != "microslices_missing") || name.starts_with("digis_");
  }

  Losses& operator+=(const Losses& other) {
    for (const auto& [name, count] : counts()) this->*count += other.*count;
    return *this;
  }

  /// Those that are not zero.
  [[nodiscard]] io::Losses by_name() const {
    io::Losses named;
    for (const auto& [name, count] : counts()) {
      if (this->*count > 0) named.emplace_back(name, this->*count);
    }
    return named;
  }
};

}  // namespace fles::io::flesnet
