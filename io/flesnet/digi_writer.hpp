#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "io/files/output_file.hpp"
#include "io/flesnet/archive_set.hpp"
#include "io/flesnet/sts_words.hpp"
#include "reco/data/digis.hpp"

namespace fles::io::flesnet {

[[nodiscard]] constexpr bool is_strip_module(std::uint32_t address) {
  constexpr std::uint32_t kStrips = 2;
  return address % 16 == kStrips;
}

/// How DigiWriter cuts time. Each timeslice also has one microslice behind its core, and one before unless it is of the
/// legacy form.
struct Cutting {
  std::uint16_t microslice_epochs = 4;  ///< Of 3200 ns each.
  std::uint16_t core_microslices = 16;
};

/// Writes STS digis as a .tsa file or several, with a mapping that reads them back. Times come back as on_tick() of
/// them, and all else unchanged. Failures throw FileError, and so does a digi that the format cannot hold: a pixel's,
/// or one with a negative time or a charge above 31.
class DigiWriter {
 public:
  /// `addresses` are those of all strip modules that may have digis.
  DigiWriter(const std::filesystem::path& archive, const std::filesystem::path& mapping,
             const std::vector<std::uint32_t>& addresses, ArchiveForm form = {}, Cutting cutting = {},
             Split split = {});

  /// Takes the next piece. Times must not decrease, within a piece or from one to the next.
  void write(const Digis& digis);
  /// Ends all files, and puts them on the disk.
  void sync();
  /// Gives them their names. Without this, they are removed.
  void publish();

 private:
  /// One microslice of one eq_id, without its last word.
  struct Payload {
    std::vector<Word> words{};
    std::int64_t epoch = 0;
  };

  void add(const Digi& digi);
  [[noreturn]] void refuse(const Digi& digi, const char* cause) const;
  void open(Payload& payload, std::int64_t microslice) const;
  void write_timeslices_before(std::int64_t microslice);
  /// One of several `cores` is a pause, and has a single empty microslice for each link.
  void write_timeslice(std::int64_t number, std::int64_t cores = 1);
  [[nodiscard]] std::int64_t first_microslice(std::int64_t timeslice) const;

  ArchiveForm form_;
  Cutting cutting_;
  ArchiveSet archive_;
  OutputFile mapping_;
  std::unordered_map<std::uint32_t, std::uint32_t> modules_;  ///< Their numbers, by address.
  std::size_t equipment_ = 0;
  /// Those that have digis and are still needed, by their number since time 0, and then by eq_id.
  std::map<std::int64_t, std::vector<Payload>> microslices_;
  std::optional<std::int64_t> next_timeslice_;
  std::uint64_t written_ = 0;
  std::int64_t last_ns_ = 0;
};

}  // namespace fles::io::flesnet
