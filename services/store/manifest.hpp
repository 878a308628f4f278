#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/files/tape_checksums.hpp"
#include "proto/results.pb.h"
#include "services/store/series.hpp"

// The list of a series' closed files, as JSON. Failures throw FileError.
namespace fles::farm {

inline constexpr int kManifestVersion = 1;

/// Replaces the earlier one at a stroke.
void write_manifest(const Series& series, const proto::Opening& opening, const std::vector<proto::ClosedFile>& files);

/// As much of it as names and checks the files.
struct Manifest {
  struct File {
    std::string name;
    io::TapeChecksums checksums;
  };

  std::uint64_t run = 0;
  std::vector<File> files;
};

[[nodiscard]] Manifest read_manifest(const std::filesystem::path& path);

/// How many files of this run the series' manifest lists. Zero if it cannot be read.
[[nodiscard]] std::uint32_t count_listed_files(const Series& series, std::uint64_t run);

}  // namespace fles::farm
