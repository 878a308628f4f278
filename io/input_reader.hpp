#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/file_error.hpp"
#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/input_events.hpp"
#include "reco/data/losses.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// What `fles reco` takes.
struct InputFiles {
  /// A table of hits, a slice file, a folder with one of them, or flesnet's archives or publisher.
  std::vector<std::string> from;
  std::filesystem::path mapping{};  ///< Of flesnet's data. Empty: mapping.toml beside them.
  std::filesystem::path
      downstream{};  ///< Hits beside digis. Empty: downstream.slices beside those, if the setup has use for it.
};

/// All that an input has of some stretch of time, in order of time.
struct InputRows {
  Digis digis;
  Hits hits;
  InputEvents events;          ///< In use if the hits came without times.
  std::vector<Loss> losses{};  ///< What it lacks of that time, for SliceInput::losses.
};

/// Reads any input piece by piece. Raw words come as digis. Failures throw FileError.
class InputReader {
 public:
  InputReader(const InputFiles& files, const Setup& setup);
  ~InputReader();
  InputReader(InputReader&& other) noexcept;
  InputReader& operator=(InputReader&& other) noexcept;

  [[nodiscard]] bool has_digis() const;
  /// About so many further rows, or nothing at the end. An input that is cut off throws there. The last stretch may
  /// have only losses.
  [[nodiscard]] std::optional<InputRows> read(std::size_t rows = std::size_t{1} << 20U);
  /// What the input has lacked so far, by name.
  [[nodiscard]] std::map<std::string, std::uint64_t> losses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fles::io
