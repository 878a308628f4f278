#include "cli/inspect/inspect.hpp"

#include <set>

#include "cli/inspect/formats.hpp"
#include "io/files/input_file.hpp"
#include "io/text/cells.hpp"
#include "io/text/line_reader.hpp"

namespace fles::inspect {
namespace {

constexpr std::size_t kHeadBytes = 32;
constexpr std::size_t kHeadLines = 1000;

void read_first_lines(File& file, Description& unknown) {
  io::LineReader reader(file.path);
  read_whole_part(unknown, [&] {
    const auto line = reader.next();
    if (line && !io::trimmed(*line).empty()) file.lines.emplace_back(io::trimmed(*line));
    return line && file.lines.size() < kHeadLines;
  });
}

/// Leaves the description empty for a file of no known format.
void describe_file(const std::filesystem::path& path, Description& description) {
  File file{path, std::string(kHeadBytes, '\0'), {}};
  file.head.resize(io::InputFile::open(path)->read(file.head));
  for (const auto format : {describe_archive, describe_slice_file, describe_store_file, describe_hdf5}) {
    if (description.empty()) format(file, description);
  }
  const bool utf16 = file.head.starts_with("\xFF\xFE") || file.head.starts_with("\xFE\xFF");
  if (!description.empty() || (!utf16 && file.head.find('\0') != std::string::npos)) return;
  read_first_lines(file, description);
  for (const auto format :
       {describe_key, describe_json, describe_page, describe_toml, describe_generator_file, describe_table}) {
    if (description.empty()) format(file, description);
  }
}

void describe_folder(const std::filesystem::path& folder, Description& description) {
  const std::set<std::filesystem::path> entries{std::filesystem::directory_iterator(folder), {}};
  std::string kind = "folder";
  for (const std::filesystem::path& entry : entries) {
    if (entry.filename().string().starts_with(".fles-")) continue;
    if (std::filesystem::is_directory(entry)) {
      description.add(entry.filename(), "folder");
      continue;
    }
    const Description inner = describe(entry);
    // A stranger in a folder is no fault.
    description.add(entry.filename(), inner.empty() ? "unknown" : inner.headline());
    if (inner.empty()) continue;
    for (const std::string& fault : inner.faults()) description.add_fault(fault);
    if (inner.kind() == "summary of a result") kind = "result folder";
    if (inner.kind() == "summary of a simulation") kind = "simulation folder";
  }
  description.set_kind(kind);
}

}  // namespace

Description describe(const std::filesystem::path& path) {
  Description description;
  description.set_name(path);
  try {
    const std::filesystem::file_status status = std::filesystem::status(path);
    if (is_directory(status)) {
      describe_folder(path, description);
    } else if (exists(status) && !is_regular_file(status)) {
      throw io::FileError(path, "a pipe or a device cannot be inspected, as it cannot be read twice");
    } else {
      describe_file(path, description);
    }
    if (description.empty() && description.faults().empty()) {
      throw io::FileError(path, std::filesystem::is_empty(path)
                                    ? "the file is empty"
                                    : "this is none of the files that fles reads or writes");
    }
  } catch (const io::FileError& error) {
    description.add_fault(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    description.add_fault(io::FileError(path, "cannot read: " + error.code().message()).what());
  }
  return description;
}

}  // namespace fles::inspect
