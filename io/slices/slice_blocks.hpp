#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "io/files/byte_planes.hpp"
#include "reco/data/column.hpp"

// A block of a slice file is its size and one frame of some columns; see byte_planes.hpp. 64-bit values are first
// replaced by their differences.
namespace fles::io {

static_assert(std::endian::native == std::endian::little, "slice files are little-endian");

/// Bytes that no writer has written.
class DamagedRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The rows of a table that a block holds.
using RowList = std::span<const std::uint32_t>;

class BlockPacker {
 public:
  template <class T>
  void add(const T* column, RowList rows) {
    values_.resize(rows.size() * sizeof(T));
    std::byte* const values = values_.data();
    std::uint64_t previous = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      T value = column[rows[i]];
      if constexpr (sizeof(T) == sizeof previous) {
        const std::uint64_t step = static_cast<std::uint64_t>(value) - std::exchange(previous, value);
        value = static_cast<T>((step << 1U) ^ (0 - (step >> 63U)));  // Small steps of either sign become small numbers.
      }
      std::memcpy(values + i * sizeof(T), &value, sizeof(T));
    }
    planes_.add(values_, sizeof(T));
  }

  /// Appends the block to `body`, and starts a new one.
  void finish(std::string& body) {
    frame_.clear();
    planes_.finish(frame_);
    const auto size = static_cast<std::uint32_t>(frame_.size());
    body.append(reinterpret_cast<const char*>(&size), sizeof size)
        .append(reinterpret_cast<const char*>(frame_.data()), size);
  }

 private:
  PlanePacker planes_;
  Column<std::byte> values_, frame_;
};

/// Throws DamagedRecord.
class BlockUnpacker {
 public:
  /// Takes the first block off `body`, and returns its frame.
  static std::span<const char> next_frame(std::span<const char>& body) {
    std::uint32_t size = 0;
    if (body.size() < sizeof size) throw DamagedRecord("a block is missing");
    std::memcpy(&size, body.data(), sizeof size);
    if (size > body.size() - sizeof size) throw DamagedRecord("a block is too long");
    const std::span<const char> frame = body.subspan(sizeof size, size);
    body = body.subspan(sizeof size + size);
    return frame;
  }

  /// The frame must hold just `bytes`, and the caller take no more.
  void open(std::span<const char> frame, std::size_t bytes) {
    taken_ = 0;
    if (!planes_.open(std::as_bytes(frame), bytes)) throw DamagedRecord("a block cannot be unpacked");
  }

  /// To so many bytes from the start of the block.
  void seek(std::size_t bytes) { taken_ = bytes; }

  template <class T>
  void take(T* column, RowList rows) {
    values_.resize(rows.size() * sizeof(T));
    planes_.take(std::exchange(taken_, taken_ + values_.size()), sizeof(T), values_);
    const std::byte* const values = values_.data();
    std::uint64_t previous = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      T value;
      std::memcpy(&value, values + i * sizeof(T), sizeof(T));
      if constexpr (sizeof(T) == sizeof previous) {
        const auto code = static_cast<std::uint64_t>(value);
        value = static_cast<T>(previous += (code >> 1U) ^ (0 - (code & 1U)));
      }
      column[rows[i]] = value;
    }
  }

 private:
  PlaneUnpacker planes_;
  Column<std::byte> values_;
  std::size_t taken_ = 0;
};

}  // namespace fles::io
