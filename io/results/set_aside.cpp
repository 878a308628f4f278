#include "io/results/set_aside.hpp"

#include <string>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/results/result_folder.hpp"
#include "io/slices/slice_file.hpp"

namespace fles::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrefix = "slice-";
constexpr const char* kSuffix = ".slices";

void check(const std::error_code& error, const fs::path& path, const char* action) {
  if (error) throw FileError::from_errno(path, action, error.value());
}

std::vector<fs::path> slice_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    if (file.filename().string().starts_with(kPrefix) && file.extension() == kSuffix) files.push_back(file);
  }
  return files;
}

}  // namespace

SetAsideFolder::SetAsideFolder(const fs::path& result_folder)
    : path_(result_folder / result_file::kSetAside), partial_(partial_name_of(path_)) {
  std::error_code error;
  fs::remove_all(partial_, error);
  check(error, partial_, "replace");
}

SetAsideFolder::~SetAsideFolder() {
  std::error_code ignored;
  fs::remove_all(partial_, ignored);
}

template <class Table>
void SetAsideFolder::add(std::uint64_t slice, const Table& rows, const std::string& qualifier) {
  std::error_code error;
  fs::create_directory(partial_, error);
  check(error, partial_, "create the folder");
  SliceWriter<Table> file(partial_ / (kPrefix + std::to_string(slice) + qualifier + kSuffix));
  file.append(sorted_by_time(rows));
  file.sync();
  file.publish();
}

template void SetAsideFolder::add(std::uint64_t slice, const Hits& rows, const std::string& qualifier);
template void SetAsideFolder::add(std::uint64_t slice, const Digis& rows, const std::string& qualifier);

void SetAsideFolder::publish() const {
  std::error_code error;
  for (const fs::path& file : slice_files_in(path_)) {
    fs::remove(file, error);
    check(error, file, "replace");
  }
  const std::vector<fs::path> files = slice_files_in(partial_);
  if (files.empty()) {
    if (fs::is_directory(path_, error)) fs::remove(path_, error);  // Unless it has other files.
    return;
  }
  fs::create_directory(path_, error);
  check(error, path_, "create the folder");
  for (const fs::path& file : files) {
    fs::rename(file, path_ / file.filename(), error);
    check(error, path_ / file.filename(), "replace");
  }
  sync_folder(path_);
}

}  // namespace fles::io
