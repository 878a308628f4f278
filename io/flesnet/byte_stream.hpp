#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "io/files/input_file.hpp"
#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// A stream that cannot be read on. The message lacks the file and the place, which the catcher knows.
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `bytes` must outlive the result.
[[nodiscard]] std::unique_ptr<InputFile> open_memory(std::string_view bytes);

/// Reads exact amounts, and throws Damage if the input ends before.
class ByteStream {
 public:
  explicit ByteStream(std::unique_ptr<InputFile> input);

  /// It can pass over bytes of such a file.
  explicit ByteStream(std::shared_ptr<const Seekable> file);

  /// Null unless it reads one as it is.
  [[nodiscard]] const std::shared_ptr<const Seekable>& file() const { return file_; }

  /// For a stream with a file().
  void skip(std::uint64_t count);

  /// The rest of the input is a zstd stream.
  void start_zstd();

  [[nodiscard]] bool at_end();
  /// The bytes that were given so far.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  void read(std::span<char> bytes);
  template <class T>
  [[nodiscard]] T get() {
    std::array<char, sizeof(T)> bytes{};
    read(bytes);
    return load<T>({bytes.data(), bytes.size()});
  }
  /// `bytes` grows only as the data arrives, so a false `count` takes no memory.
  void append_to(std::vector<char>& bytes, std::uint64_t count);

 private:
  std::unique_ptr<InputFile> input_;
  std::shared_ptr<const Seekable> file_;
  std::optional<char> ahead_;
  std::uint64_t position_ = 0;
};

}  // namespace fles::io::flesnet
