#include "cli/inspect/formats.hpp"
#include "io/results/hdf5/result_file.hpp"

namespace fles::inspect {

void describe_hdf5(const File& file, Description& description) {
  if (!file.head.starts_with("\x89HDF\r\n\x1A\n")) return;
  description.set_kind("HDF5 file");
  const io::hdf5::Outline outline = io::hdf5::read_outline(file.path);
  if (outline.format != io::hdf5::kResultFormat) return;
  description.set_kind("HDF5 file of a result");
  description.add("format version", std::to_string(outline.format_version));
  description.add("written by", "fles " + outline.program_version);
  for (const auto& [table, rows] : outline.tables) description.add("rows of " + table, rows);
}

}  // namespace fles::inspect
