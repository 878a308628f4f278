#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/flesnet/byte_stream.hpp"
#include "io/flesnet/records.hpp"

// The parts of Boost's binary archive that flesnet's files, messages and work items share. Readers throw Damage.
namespace fles::io::flesnet {

inline constexpr std::uint64_t kMaxRecordBytes = std::uint64_t{1} << 36;
inline constexpr std::uint64_t kMaxComponents = std::uint64_t{1} << 16;
inline constexpr std::uint32_t kNewestTimesliceDescriptor = 2;
inline constexpr std::uint32_t kNewestComponentDescriptor = 1;

/// That of a type's layout, from where the type first occurs in a stream.
using TypeVersion = std::optional<std::uint32_t>;

struct ComponentDescriptor {
  std::uint64_t timeslice = 0;
  std::uint64_t size = 0;  ///< Of its block.
  std::uint64_t microslices = 0;
  std::uint32_t flags = 0;
};

std::uint32_t known_version(std::uint32_t version, const char* type, std::uint32_t newest);
std::uint64_t within_limit(std::uint64_t value, const char* what, std::uint64_t limit);

/// Returns Boost's archive version.
std::uint16_t read_stream_header(ByteStream& stream);
[[nodiscard]] std::string read_name(ByteStream& stream);
/// Only the first occurrence of a type has a tag.
std::uint32_t read_tag(ByteStream& stream, TypeVersion& version, const char* type, std::uint32_t newest);
/// With its tag. Returns the number of components.
[[nodiscard]] std::uint32_t read_timeslice_fields(ByteStream& stream, TypeVersion& version, Timeslice& timeslice);
/// With its tag.
[[nodiscard]] ComponentDescriptor read_component_descriptor(ByteStream& stream, TypeVersion& version);

template <class... Values>
void put(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}
inline void put_tag(std::string& bytes, std::uint32_t version) { put(bytes, std::uint8_t{0}, version); }

[[nodiscard]] std::string stream_header();
[[nodiscard]] std::uint64_t block_size(const Component& component);
/// A component's descriptors, and then its payloads. The `size` and `offset` of the microslices follow from those.
void put_block(std::string& bytes, const Component& component);

/// Spells out the timeslices of one stream.
class RecordEncoder {
 public:
  explicit RecordEncoder(bool legacy) : legacy_(legacy) {}

  void put_record(std::string& bytes, const Timeslice& timeslice);
  void put_timeslice_fields(std::string& bytes, const Timeslice& timeslice) const;
  void put_component_list(std::string& bytes, const Timeslice& timeslice);

 private:
  bool legacy_;
  bool is_first_ = true;
  bool component_tagged_ = false;
};

}  // namespace fles::io::flesnet
