#pragma once

namespace fles::io {

/// Those of a result's tables. Its raw data, menu and summary are always written.
struct ResultFormats {
  bool csv = true;
  bool hdf5 = false;

  /// As `--format` takes them.
  [[nodiscard]] const char* names() const {
    if (!hdf5) return "csv";
    return csv ? "csv,hdf5" : "hdf5";
  }
};

}  // namespace fles::io
