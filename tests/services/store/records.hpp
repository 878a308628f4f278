#pragma once

#include <cstdint>

#include "proto/results.pb.h"
#include "proto/time.hpp"
#include "scheduler/slice.hpp"

namespace fles::test {

inline constexpr WindowGrid kWindows{1000, 10};

inline proto::Opening opening_of(std::uint32_t store, std::uint32_t stores) {
  proto::Opening opening;
  opening.set_store(store);
  opening.set_stores(stores);
  opening.set_number(1234);
  *opening.mutable_windows() = proto::encode(kWindows);
  return opening;
}

/// Slice n has window 2n as its core, and answers for the empty window ahead of it.
inline proto::Slice slice_numbered(std::int64_t number) {
  proto::Slice slice;
  slice.set_number(number);
  slice.set_since_ns(number == 0 ? scheduler::kStartOfTime : kWindows.core(2 * number - 1).begin_ns);
  *slice.mutable_core() = proto::encode(kWindows.core(2 * number));
  slice.set_hits(7);
  return slice;
}

}  // namespace fles::test
