#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/text/table_writer.hpp"
#include "reco/data/hits.hpp"

namespace fles::io {

/// Writes hits so that HitReader reads back the very same values.
class HitWriter : private TableWriter {
 public:
  explicit HitWriter(const std::filesystem::path& path);

  void append(const Hit& hit);
  using TableWriter::publish;
  using TableWriter::sync;
};

/// Writes the union of overlapping lists of hits, in order of time and id.
class MergingHitWriter : private HitWriter {
 public:
  using HitWriter::HitWriter;

  /// `hits` are in order of time and id. No later call may bring a hit before `complete_until_ns`.
  void append(const Hits& hits, std::int64_t complete_until_ns);
  /// Ends the file.
  void sync();
  using HitWriter::publish;

 private:
  std::vector<Hit> held_;  ///< Hits that a later call may bring again, or bring others ahead of.
};

/// Writes a whole hit file.
void write_hits(const std::filesystem::path& path, const Hits& hits);

}  // namespace fles::io
