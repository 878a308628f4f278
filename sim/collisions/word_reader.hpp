#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/line_reader.hpp"
#include "sim/collisions/generated.hpp"

namespace fles::sim {

/// The lines of a generator's file as words, without blank lines and comments. Faults throw io::FileError.
class WordReader {
 public:
  static constexpr std::int64_t kMostParticles = 1'000'000;  ///< In a collision.

  /// It stands on the first line.
  explicit WordReader(const std::filesystem::path& path) : lines_(path) { advance(); }

  void advance();
  [[nodiscard]] bool ended() const { return words_.empty(); }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  /// Whether the first word starts so, in any letter case. `prefix` is in lower case.
  [[nodiscard]] bool starts_with(std::string_view prefix) const;

  /// The word with this index, which `name` stands for in a message.
  [[nodiscard]] double number(std::size_t index, const std::string& name) const;
  [[nodiscard]] int integer(std::size_t index, const std::string& name, std::int64_t low, std::int64_t high) const;

  /// Fails unless the particle can be simulated.
  void check(const Generated& particle, std::uint64_t line) const;

  [[nodiscard]] std::uint64_t line() const { return lines_.line(); }
  [[noreturn]] void fail(const std::string& cause) const { fail(line(), cause); }
  [[noreturn]] void fail(std::uint64_t line, const std::string& cause) const;

 private:
  io::LineReader lines_;
  std::string_view text_;
  std::vector<std::string_view> words_;
};

}  // namespace fles::sim
