#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/flesnet/seekable.hpp"
#include "reco/data/time.hpp"

// The records of flesnet, CBM's data acquisition. They view bytes that their reader or their maker owns.
namespace fles::io::flesnet {

static_assert(std::endian::native == std::endian::little, "flesnet's formats are little-endian");

/// What every stream starts with, before and behind Boost's archive version.
inline constexpr std::string_view kSignature{"\x16\0\0\0\0\0\0\0serialization::archive", 30};
inline constexpr std::string_view kPlatform{"\x04\x08\x04\x08\x01\0\0\0", 8};

/// As it lies in a file.
struct MicrosliceDescriptor {
  static constexpr std::uint8_t kHeaderId = 0xDD;
  static constexpr std::uint8_t kHeaderVersion = 1;
  static constexpr std::uint16_t kCrcValid = 1;
  static constexpr std::uint16_t kCutOrFaulty = 0b1110;

  std::uint8_t hdr_id = kHeaderId;
  std::uint8_t hdr_ver = kHeaderVersion;
  std::uint16_t eq_id = 0;
  std::uint16_t flags = 0;
  std::uint8_t sys_id = 0;
  std::uint8_t sys_ver = 0;
  std::uint64_t idx = 0;  ///< The start in ns since the Unix epoch; a plain counter in early files.
  std::uint32_t crc = 0;
  std::uint32_t size = 0;
  std::uint64_t offset = 0;  ///< Of the payload. Only differences matter.
};
static_assert(sizeof(MicrosliceDescriptor) == 32);

struct Microslice {
  MicrosliceDescriptor descriptor{};
  std::string_view payload{};
  /// If set, the payload is empty, and has been left in this file. So a timeslice of any size takes little memory.
  const Seekable* file = nullptr;
  std::uint64_t position = 0;  ///< Of the payload in that file, or else among the blocks of its record.
  bool restamped = false;      ///< Its `idx` has been corrected, and the times in its payload have not.

  /// The same with its payload, which may lie in `buffer`. Throws FileError.
  [[nodiscard]] Microslice loaded(std::string& buffer) const {
    if (file == nullptr) return *this;
    buffer.resize(descriptor.size);
    file->read_at(position, buffer);
    return {descriptor, buffer, nullptr, 0, restamped};
  }
};

/// Consecutive microslices of one read-out channel.
struct Component {
  std::uint32_t flags = 0;
  std::vector<Microslice> microslices{};
};

struct Timeslice {
  std::uint64_t index = 0;
  std::uint64_t start_time = 0;  ///< Of the core, in ns. Older forms have 0.
  std::uint64_t duration = 0;    ///< Likewise.
  std::uint32_t flags = 0;
  std::uint32_t num_core = 0;  ///< Core microslices of a component. The current form has 0.
  std::vector<Component> components{};
  std::uint64_t components_dropped = 0;  ///< By the reader, as bad.
  /// The files and the memory that a reader's microslices point to, so that a copy outlasts the reader.
  std::vector<std::shared_ptr<const void>> owners{};
  /// The shared memory in which it lies, if any, and a descriptor of that. They last as long as its owners.
  std::string_view buffer{};
  int buffer_descriptor = -1;
  // What the writer of its archive is known to leave out.
  bool omits_empty_components = false;
  bool omits_pauses = false;
  // CoreFinder sets these.
  TimeRange core{};            ///< The time that it answers for.
  bool has_exact_core = true;  ///< Otherwise its length is a guess, and it has no overlaps.
  bool has_index = true;       ///< Otherwise `index` is a time.

  /// Takes over the components of another record of the same time.
  void unite(Timeslice other);

  /// The start of the core, also for the forms that do not store it.
  [[nodiscard]] std::uint64_t start_ns() const {
    if (start_time != 0 || components.empty() || components[0].microslices.empty()) return start_time;
    return components[0].microslices[0].descriptor.idx;
  }
};

/// What a record says in its first bytes.
struct RecordStart {
  std::uint64_t index;
  std::optional<std::int64_t> time_ns;
};

[[nodiscard]] inline std::int64_t as_time(std::uint64_t ns) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(ns, kMaxTimeNs));
}

/// The CRC-32C of `bytes`, continued from that of the bytes before them.
[[nodiscard]] std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);
/// True also for a microslice that has no CRC.
[[nodiscard]] bool crc_holds(const Microslice& microslice);

/// The last 1 to 8 hexadecimal digits, such as "0x1003".
[[nodiscard]] std::string hex(std::uint32_t value, int digits);

/// Fields and payloads have no alignment, so they cannot be read through a pointer.
template <class T>
[[nodiscard]] T load(std::string_view bytes, std::size_t index = 0) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

}  // namespace fles::io::flesnet
