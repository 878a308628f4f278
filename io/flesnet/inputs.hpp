#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/flesnet/timeslice_source.hpp"

// An input is a file, a sequence of files in whose name `%n` stands for their number, or a publisher's address.
namespace fles::io::flesnet {

/// Any live input: "tcp://HOST:PORT" or "shm://NAME".
[[nodiscard]] bool is_publisher(const std::string& input);
[[nodiscard]] bool is_sequence(const std::string& input);
/// A publisher, a sequence, or a regular file that starts like an archive. A pipe is judged by its suffix.
[[nodiscard]] bool is_flesnet_input(const std::string& input);

/// The files of a sequence in order, or the one file. Throws FileError for a sequence without any.
[[nodiscard]] std::vector<std::filesystem::path> files_of(const std::string& input);

enum class Order {
  kAsStored,  ///< Several inputs are merged by index.
  kByTime,    ///< As a RawReader needs them; see TimesliceOrder.
};

/// One publisher, or any number of files and sequences. A publisher has every `stride`-th timeslice. Throws FileError.
[[nodiscard]] std::unique_ptr<TimesliceSource> open_timeslices(const std::vector<std::string>& inputs, Order order,
                                                               std::uint32_t stride = 1);

}  // namespace fles::io::flesnet
