#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/flesnet/mapping.hpp"
#include "io/flesnet/raw_reader.hpp"
#include "io/slices/digi_source.hpp"

namespace fles::io::flesnet {

/// The STS digis of the inputs that open_timeslices() takes, at their absolute times. A Pipeline needs no such step.
/// losses() has the counts of Losses that are not zero. Throws FileError.
[[nodiscard]] std::unique_ptr<DigiSource> open_digis(const std::vector<std::string>& inputs, const Mapping& mapping,
                                                     Ending ending = {});

[[nodiscard]] std::unique_ptr<DigiSource> digis_of(std::unique_ptr<TimesliceSource> timeslices, const Mapping& mapping,
                                                   Ending ending = {});

}  // namespace fles::io::flesnet
