#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/flesnet/digi_reader.hpp"

namespace fles::io::flesnet {

struct TableOutcome {
  std::uint64_t digis = 0;
  io::Losses losses{};
  /// Why the input ended early. The table then has the digis of all whole records.
  std::optional<FileError> damage{};
};

/// Writes `timeslice,address,channel,time_ns,charge` in the order of the input, overlaps included, with times from the
/// start of their timeslice. For .msa files, the records are numbered and the times absolute. Throws FileError.
[[nodiscard]] TableOutcome write_digis_by_timeslice(TimesliceSource& source, const Mapping& mapping,
                                                    const Ending& ending, const std::filesystem::path& path);

/// Writes `address,channel,time_ns,charge` as the source gives them. Throws FileError.
[[nodiscard]] TableOutcome write_digi_stream(DigiSource& source, const std::filesystem::path& path);

}  // namespace fles::io::flesnet
