#pragma once

#include <span>
#include <vector>

#include "proto/bytes.hpp"

namespace fles::farm {

/// The column frames of one source's consecutive microslices, which together are in time order.
using Microslices = std::vector<proto::Frames>;

/// All sources' Hits or Digis in order of `time_ns`, in linear time and with one copy. Throws FormatError.
/// The result takes over the memory of `merged`.
template <class Table>
[[nodiscard]] Table merge_by_time(std::span<const Microslices> sources, Table merged = {});

}  // namespace fles::farm
