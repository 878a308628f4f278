#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// Reads a hit file in the order of its rows, in bounded memory, and checks every hit against the setup.
/// Any fault throws FileError. A repeated id is reported when the end of the file is reached.
class HitReader {
 public:
  HitReader(const std::filesystem::path& path, const Setup& setup);
  ~HitReader();
  HitReader(const HitReader&) = delete;
  HitReader& operator=(const HitReader&) = delete;

  /// Appends up to `rows` hits and returns how many: fewer only at the end of the file.
  std::size_t read(Hits& hits, std::size_t rows);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

/// All hits of a file, in the order of its rows.
[[nodiscard]] Hits read_hits(const std::filesystem::path& path, const Setup& setup);

}  // namespace fles::io
