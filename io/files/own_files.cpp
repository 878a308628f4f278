#include "io/files/own_files.hpp"

#include <fstream>

#include "io/files/checksum.hpp"
#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"

namespace fles::io {
namespace {

constexpr std::string_view kListHeader = "fles files 1";

/// Empty if the file cannot be read.
std::string line_of(const std::filesystem::path& file, const std::string& name) {
  constexpr std::uint64_t kBlocks = 16;
  const std::optional<std::uint64_t> checksum = sampled_checksum(file, kBlocks);
  if (!checksum) return "";
  return std::to_string(*checksum) + ' ' + std::to_string(std::filesystem::file_size(file)) + ' ' + name;
}

}  // namespace

OwnFiles::OwnFiles(const std::filesystem::path& folder, const char* list_name)
    : folder_(folder), list_(folder / list_name) {
  has_list_ = begins_with_mark(list_, kListHeader);
  if (!has_list_) return;
  std::ifstream file(list_);
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) lines_.insert(line);
  }
}

bool OwnFiles::holds(const std::string& name) const { return lines_.contains(line_of(folder_ / name, name)); }

void OwnFiles::enter(std::span<const std::string> names, std::span<const std::string> earlier_names) const {
  std::set<std::string> lines;
  for (const std::string& name : earlier_names) lines.insert(line_of(folder_ / name, name));
  for (const std::string& name : names) lines.insert(line_of(partial_name_of(folder_ / name), name));
  lines.erase("");
  std::string text = std::string(kListHeader) + '\n';
  for (const std::string& line : lines) text += line + '\n';
  OutputFile list(list_);
  list.write(text);
  list.sync();
  list.publish();
}

bool is_taken(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

bool begins_with_mark(const std::filesystem::path& path, std::string_view mark) {
  constexpr std::size_t kHeadBytes = 512;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(kHeadBytes, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), kHeadBytes);
  return head.find(mark) != std::string::npos;
}

void refuse_foreign_file(const std::filesystem::path& path) {
  throw FileError(path,
                  "it would be replaced, but it is not as this command wrote it; move it away, or choose another place "
                  "for the output");
}

void check_replaceable(const std::filesystem::path& output, std::string_view mark) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(output, error);
  if (!error && size > 0 && !begins_with_mark(output, mark)) refuse_foreign_file(output);
}

void check_spares(const std::filesystem::path& output, std::span<const std::string> inputs) {
  for (const std::string& input : inputs) {
    for (const std::filesystem::path& name : {output, partial_name_of(output)}) {
      if (std::error_code ignored; std::filesystem::equivalent(input, name, ignored))
        throw FileError(name, "the output would replace this input; choose another place for it");
    }
  }
}

}  // namespace fles::io
