#pragma once

#include <zstd.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "reco/data/column.hpp"

// A block of a slice file is one zstd frame of some columns. Each column is stored byte plane by byte plane, because
// the high bytes of neighbouring values are alike. 64-bit values are first replaced by their differences.
namespace fles::io {

static_assert(std::endian::native == std::endian::little, "slice files are little-endian");

/// Bytes that no writer has written.
class DamagedRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
using BitsOf = std::conditional_t<std::is_same_v<T, float>, std::uint32_t,
                                  std::conditional_t<std::is_same_v<T, std::int64_t>, std::uint64_t, T>>;

/// The rows of a table that a block holds.
using RowList = std::span<const std::uint32_t>;

class BlockPacker {
 public:
  BlockPacker() {
    if (!context_) throw std::bad_alloc();
  }

  template <class T>
  void add(const T* column, RowList rows) {
    const std::size_t start = plain_.size();
    plain_.resize(start + rows.size() * sizeof(T));
    std::uint8_t* const planes = plain_.data() + start;
    std::uint64_t previous = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::uint64_t bits = std::bit_cast<BitsOf<T>>(column[rows[i]]);
      if constexpr (sizeof(T) == sizeof bits) {
        const std::uint64_t step = bits - previous;
        previous = bits;
        bits = (step << 1U) ^ (0 - (step >> 63U));  // Small steps of either sign become small numbers.
      }
      for (std::size_t byte = 0; byte < sizeof(T); ++byte) planes[byte * rows.size() + i] = bits >> (8 * byte);
    }
    plane_sizes_.insert(plane_sizes_.end(), sizeof(T), rows.size());
  }

  /// Appends the block's size and its frame to `body`, and starts a new block.
  void finish(std::string& body) {
    std::uint32_t size = 0;
    const std::size_t start = body.size() + sizeof size;
    body.resize(start + ZSTD_compressBound(plain_.size()) + plane_sizes_.size() * kBytesForAFlush);
    ZSTD_outBuffer out{body.data() + start, body.size() - start, 0};
    ZSTD_inBuffer in{plain_.data(), 0, 0};
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
    checked(ZSTD_CCtx_setPledgedSrcSize(context_.get(), plain_.size()));
    // A flush gives each plane a code of its own, or none if it is noise.
    for (const std::size_t plane : plane_sizes_) {
      in.size += plane;
      const ZSTD_EndDirective mode = in.size == plain_.size() ? ZSTD_e_end : ZSTD_e_flush;
      if (checked(ZSTD_compressStream2(context_.get(), &out, &in, mode)) != 0)
        throw std::logic_error("zstd lacks room");
    }
    size = static_cast<std::uint32_t>(out.pos);
    std::memcpy(body.data() + start - sizeof size, &size, sizeof size);
    body.resize(start + size);
    plain_.clear();
    plane_sizes_.clear();
  }

 private:
  static constexpr std::size_t kBytesForAFlush = 32;

  static std::size_t checked(std::size_t status) {
    if (ZSTD_isError(status) != 0) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(status));
    return status;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  Column<std::uint8_t> plain_;
  Column<std::size_t> plane_sizes_;
};

/// Throws DamagedRecord.
class BlockUnpacker {
 public:
  BlockUnpacker() {
    if (!context_) throw std::bad_alloc();
  }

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

  /// The frame must hold just `bytes`, all of which the caller then takes.
  void open(std::span<const char> frame, std::size_t bytes) {
    plain_.resize(bytes);
    taken_ = 0;
    if (ZSTD_decompressDCtx(context_.get(), plain_.data(), bytes, frame.data(), frame.size()) != bytes) {
      throw DamagedRecord("a block cannot be unpacked");
    }
  }

  template <class T>
  void take(T* column, RowList rows) {
    const std::uint8_t* const planes = plain_.data() + taken_;
    taken_ += rows.size() * sizeof(T);
    std::uint64_t previous = 0;
    // Joining the planes is a loop of its own, so that it is vectorised.
    std::array<BitsOf<T>, 256> joined;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t first = 0; first < rows.size(); first += joined.size()) {
      const std::size_t count = std::min(joined.size(), rows.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        BitsOf<T> bits = 0;
        for (std::size_t byte = 0; byte < sizeof(T); ++byte) {
          bits |= BitsOf<T>{planes[byte * rows.size() + first + i]} << (8 * byte);
        }
        joined[i] = bits;
      }
      for (std::size_t i = 0; i < count; ++i) {
        BitsOf<T> bits = joined[i];
        if constexpr (sizeof(T) == sizeof previous) bits = previous += (bits >> 1U) ^ (0 - (bits & 1U));
        column[rows[first + i]] = std::bit_cast<T>(bits);
      }
    }
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
  Column<std::uint8_t> plain_;
  std::size_t taken_ = 0;
};

}  // namespace fles::io
