#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/flesnet/timeslice_source.hpp"

// Sources whose timeslices have cores, which follow each other in time and do not overlap.
namespace fles::io::flesnet {

/// Archives that have the same time must have other links or equal data; otherwise next() throws FileError.
[[nodiscard]] std::unique_ptr<TimesliceSource> merge_by_time(const std::vector<std::string>& inputs);

[[nodiscard]] std::unique_ptr<TimesliceSource> put_in_order(std::unique_ptr<TimesliceSource> publisher,
                                                            std::uint32_t stride = 1);

}  // namespace fles::io::flesnet
