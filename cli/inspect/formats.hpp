#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/inspect/description.hpp"
#include "io/files/file_error.hpp"

// Each function leaves the description empty unless the file is of its formats. It may throw FileError.
namespace fles::inspect {

struct File {
  std::filesystem::path path;
  std::string head;                ///< The first bytes, unpacked.
  std::vector<std::string> lines;  ///< Those of them that are not blank, if it is text.
};

void describe_archive(const File& file, Description& description);
void describe_slice_file(const File& file, Description& description);
void describe_store_file(const File& file, Description& description);
void describe_hdf5(const File& file, Description& description);
void describe_key(const File& file, Description& description);
void describe_json(const File& file, Description& description);
void describe_toml(const File& file, Description& description);
void describe_page(const File& file, Description& description);
void describe_generator_file(const File& file, Description& description);
void describe_table(const File& file, Description& description);

/// Calls `step` until it returns false, or until its FileError becomes the description's fault.
template <class Step>
void read_whole_part(Description& description, const Step& step) {
  try {
    while (step()) {
    }
  } catch (const io::FileError& error) {
    description.add_fault(error.what());
  }
}

}  // namespace fles::inspect
