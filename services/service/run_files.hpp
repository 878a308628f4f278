#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "proto/wire.pb.h"
#include "services/config/config.hpp"

// The files that make a run of a service what it is: its configuration, setup, field, mapping, conditions, menu and
// analysis. They are copied when it starts, so that editing the originals cannot change it. Faults throw FileError.
namespace fles::farm {

/// Replaces the file at once, and only when the new one is on the disk.
void write_whole(const std::filesystem::path& path, std::string_view bytes);

/// Writes the copies into an empty folder.
void write_run_files(Config config, const std::filesystem::path& folder);

/// A daemon's own configuration, for the run with this number.
[[nodiscard]] Config config_of_run(Config own, std::uint64_t number);
/// The same with all that the files of the run decide.
[[nodiscard]] Config config_of_run(Config own, std::uint64_t number, const std::filesystem::path& files);

/// The files of a folder, as a serialised proto::Files.
[[nodiscard]] std::string pack_files(const std::filesystem::path& folder);
void unpack_files(const std::string& packed, const std::filesystem::path& folder);

/// The answer to a query while a run with these packed files is under way.
[[nodiscard]] proto::RunOffer offer_for(const proto::RunQuery& query, std::uint64_t number, const std::string& packed);

}  // namespace fles::farm
