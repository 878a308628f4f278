#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

namespace fles::proto {

static_assert(std::endian::native == std::endian::little, "raw frames are little-endian");

using Bytes = std::span<const std::byte>;
/// Views of the raw frames that travel beside a header.
using Frames = std::vector<Bytes>;

/// Bytes that are not what they claim to be.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class Container>
[[nodiscard]] Bytes bytes_of(const Container& values) {
  return std::as_bytes(std::span(values.data(), values.size()));
}

/// Element `index` of an array of T. Received frames have no alignment, so they cannot be read through a T*.
template <class T>
[[nodiscard]] T load(Bytes array, std::size_t index = 0) {
  T value;
  std::memcpy(&value, array.data() + index * sizeof(T), sizeof(T));
  return value;
}

}  // namespace fles::proto
