#pragma once

#include <memory>
#include <string>

#include "io/flesnet/timeslice_source.hpp"

namespace fles::io::flesnet {

/// Reads the timeslices of flesnet's buffer at an address such as "shm://NAME?idle=10" where they lie. The producer
/// need not be there yet, and another may follow it. A timeslice goes back to the producer with its last copy, and at
/// most `most_held` are out at a time. With more than one, neighbours may change places. Throws FileError.
[[nodiscard]] std::unique_ptr<TimesliceSource> attach_to_buffer(const std::string& address, std::size_t most_held);

}  // namespace fles::io::flesnet
