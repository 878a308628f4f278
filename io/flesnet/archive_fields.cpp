#include "io/flesnet/archive_fields.hpp"

#include <array>
#include <utility>

namespace fles::io::flesnet {
namespace {

constexpr std::uint16_t kOldestBoostVersion = 10;
/// That of Boost 1.68. A reader refuses any above its own.
constexpr std::uint16_t kWrittenBoostVersion = 17;
constexpr std::uint64_t kMaxNameBytes = 4096;
constexpr std::uint64_t kPlaceInBuilder = 0;

}  // namespace

std::uint32_t known_version(std::uint32_t version, const char* type, std::uint32_t newest) {
  if (version > newest) {
    throw Damage(std::string(type) + " version " + std::to_string(version) + " is unknown; the newest known one is " +
                 std::to_string(newest));
  }
  return version;
}

std::uint64_t within_limit(std::uint64_t value, const char* what, std::uint64_t limit) {
  if (value > limit)
    throw Damage("it claims " + std::to_string(value) + " " + what + "; the limit is " + std::to_string(limit));
  return value;
}

std::uint16_t read_stream_header(ByteStream& stream) {
  if (stream.at_end()) throw Damage("it is empty");
  for (const char expected : kSignature) {
    if (stream.get<char>() != expected) throw Damage("this is not a flesnet archive (.tsa or .msa)");
  }
  const auto version = stream.get<std::uint16_t>();
  if (version < kOldestBoostVersion) {
    throw Damage("Boost archive version " + std::to_string(version) + " is unknown; the oldest known one is " +
                 std::to_string(kOldestBoostVersion));
  }
  if (stream.get<std::uint64_t>() != load<std::uint64_t>(kPlatform)) {
    throw Damage("it was not written on a 64-bit little-endian Linux machine");
  }
  return version;
}

std::string read_name(ByteStream& stream) {
  std::string name(within_limit(stream.get<std::uint64_t>(), "bytes for a name", kMaxNameBytes), '\0');
  stream.read(name);
  return name;
}

std::uint32_t read_tag(ByteStream& stream, TypeVersion& version, const char* type, std::uint32_t newest) {
  if (!version) {
    if (stream.get<std::uint8_t>() != 0) throw Damage(std::string("the tag of the ") + type + " is damaged");
    version = known_version(stream.get<std::uint32_t>(), type, newest);
  }
  return *version;
}

std::uint32_t read_timeslice_fields(ByteStream& stream, TypeVersion& version, Timeslice& timeslice) {
  const std::uint32_t number = read_tag(stream, version, "timeslice descriptor", kNewestTimesliceDescriptor);
  if (number >= 1) timeslice.index = stream.get<std::uint64_t>();
  if (number >= 2) {
    timeslice.start_time = stream.get<std::uint64_t>();
    timeslice.duration = stream.get<std::uint64_t>();
    timeslice.flags = stream.get<std::uint32_t>();
  }
  [[maybe_unused]] const auto place_in_builder = stream.get<std::uint64_t>();
  timeslice.num_core = stream.get<std::uint32_t>();
  return within_limit(stream.get<std::uint32_t>(), "components", kMaxComponents);
}

ComponentDescriptor read_component_descriptor(ByteStream& stream, TypeVersion& version) {
  const std::uint32_t number = read_tag(stream, version, "component descriptor", kNewestComponentDescriptor);
  const auto [index, place_in_builder, size, count] = stream.get<std::array<std::uint64_t, 4>>();
  return {index, size, count, number >= 1 ? stream.get<std::uint32_t>() : 0};
}

std::string stream_header() {
  std::string bytes(kSignature);
  put(bytes, kWrittenBoostVersion);
  return bytes += kPlatform;
}

std::uint64_t block_size(const Component& component) {
  std::uint64_t size = 0;
  for (const Microslice& microslice : component.microslices) {
    size += sizeof(MicrosliceDescriptor) + microslice.payload.size();
  }
  return size;
}

void put_block(std::string& bytes, const Component& component) {
  std::uint64_t offset = 0;
  for (const Microslice& microslice : component.microslices) {
    MicrosliceDescriptor descriptor = microslice.descriptor;
    descriptor.size = static_cast<std::uint32_t>(microslice.payload.size());
    descriptor.offset = std::exchange(offset, offset + microslice.payload.size());
    put(bytes, descriptor);
  }
  for (const Microslice& microslice : component.microslices) bytes += microslice.payload;
}

void RecordEncoder::put_record(std::string& bytes, const Timeslice& timeslice) {
  if (is_first_) put_tag(bytes, 0);
  put_timeslice_fields(bytes, timeslice);
  if (is_first_) put_tag(bytes, 0);
  put(bytes, std::uint64_t{timeslice.components.size()}, std::uint32_t{0});
  for (const Component& component : timeslice.components) {
    put(bytes, block_size(component));
    put_block(bytes, component);
  }
  put_component_list(bytes, timeslice);
  is_first_ = false;
}

void RecordEncoder::put_timeslice_fields(std::string& bytes, const Timeslice& timeslice) const {
  if (is_first_) put_tag(bytes, legacy_ ? 1 : 2);
  put(bytes, timeslice.index);
  if (!legacy_) put(bytes, timeslice.start_time, timeslice.duration, timeslice.flags);
  put(bytes, kPlaceInBuilder, timeslice.num_core, static_cast<std::uint32_t>(timeslice.components.size()));
}

void RecordEncoder::put_component_list(std::string& bytes, const Timeslice& timeslice) {
  const std::uint32_t version = legacy_ ? 0 : 1;
  if (is_first_) put_tag(bytes, 0);
  put(bytes, std::uint64_t{timeslice.components.size()}, version);
  for (const Component& component : timeslice.components) {
    if (!std::exchange(component_tagged_, true)) put_tag(bytes, version);
    put(bytes, timeslice.index, kPlaceInBuilder, block_size(component), std::uint64_t{component.microslices.size()});
    if (!legacy_) put(bytes, component.flags);
  }
}

}  // namespace fles::io::flesnet
