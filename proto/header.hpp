#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/bytes.hpp"

// The first frame of every message:
//
//   4 bytes magic | uint32 version | uint64 checksum | a protobuf message
//
// The version stands outside the protobuf message so that it can be read whatever becomes of the schema.
// The checksum is XXH3 of that message and then of each raw frame, every hash seeding the next.
namespace fles::proto {

struct Format {
  std::string_view magic;
  std::uint32_t version;
  std::string_view name;
};

inline constexpr Format kWire{"FLSW", 5, "message"};

[[nodiscard]] std::string write_header(const Format& format, const google::protobuf::MessageLite& message,
                                       std::span<const Bytes> frames);

/// Throws FormatError. If only the checksum is wrong, `message` is filled first, and may tell whose it was.
void read_header(const Format& format, Bytes header, std::span<const Bytes> frames,
                 google::protobuf::MessageLite& message);

/// A checksum of each frame. The wire's header covers these in place of the frames, so that a frame is read once where
/// it is made and once wherever it arrives, however often it is sent.
using Digests = std::vector<std::uint64_t>;
[[nodiscard]] Digests digests_of(std::span<const Bytes> frames);

}  // namespace fles::proto
