#pragma once

#include <filesystem>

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

/// Writes a whole hit file.
void write_hits(const std::filesystem::path& path, const Hits& hits);

}  // namespace fles::io
