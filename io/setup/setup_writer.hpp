#pragma once

#include <string>
#include <string_view>

#include "io/text/table_writer.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// The text of a setup file that reads back as `setup`. `map_name` is unused without a field.
[[nodiscard]] std::string setup_text(const Setup& setup, std::string_view map_name);

/// Writes a field map without its scale, which belongs to the setup file.
class FieldWriter : private TableWriter {
 public:
  FieldWriter(const std::filesystem::path& path, const FieldMap& field);

  using TableWriter::publish;
  using TableWriter::sync;
};

}  // namespace fles::io
