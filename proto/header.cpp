#include "proto/header.hpp"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // The same checksums from the widest registers, in half the time.
#endif

#include <limits>

namespace fles::proto {
namespace {

constexpr std::size_t kVersionAt = 4;
constexpr std::size_t kChecksumAt = 8;
constexpr std::size_t kMessageAt = 16;

std::uint64_t checksum_of(Bytes message, std::span<const Bytes> frames) {
  std::uint64_t hash = XXH3_64bits(message.data(), message.size());
  for (const Bytes frame : frames) hash = XXH3_64bits_withSeed(frame.data(), frame.size(), hash);
  return hash;
}

}  // namespace

Digests digests_of(std::span<const Bytes> frames) {
  Digests digests;
  digests.reserve(frames.size());
  for (const Bytes frame : frames) digests.push_back(XXH3_64bits(frame.data(), frame.size()));
  return digests;
}

std::string write_header(const Format& format, const google::protobuf::MessageLite& message,
                         std::span<const Bytes> frames) {
  std::string header(format.magic);
  header.resize(kMessageAt);
  message.AppendToString(&header);
  const std::uint64_t checksum = checksum_of(bytes_of(header).subspan(kMessageAt), frames);
  std::memcpy(&header[kVersionAt], &format.version, sizeof format.version);
  std::memcpy(&header[kChecksumAt], &checksum, sizeof checksum);
  return header;
}

void read_header(const Format& format, Bytes header, std::span<const Bytes> frames,
                 google::protobuf::MessageLite& message) {
  const auto fault = [&](const std::string& cause) { return FormatError("a " + std::string(format.name) + cause); };
  if (header.size() < kMessageAt || std::memcmp(header.data(), format.magic.data(), kVersionAt) != 0) {
    throw fault(" does not begin with " + std::string(format.magic));
  }
  if (const auto version = load<std::uint32_t>(header.subspan(kVersionAt)); version != format.version) {
    throw fault(" has version " + std::to_string(version) + ", and this program knows version " +
                std::to_string(format.version));
  }
  const Bytes body = header.subspan(kMessageAt);
  const bool parsed = body.size() <= std::numeric_limits<int>::max() &&
                      message.ParseFromArray(body.data(), static_cast<int>(body.size()));
  if (load<std::uint64_t>(header.subspan(kChecksumAt)) != checksum_of(body, frames)) {
    throw fault(" is damaged: its checksum is wrong");
  }
  if (!parsed) throw fault(" has a header that cannot be parsed");
}

}  // namespace fles::proto
