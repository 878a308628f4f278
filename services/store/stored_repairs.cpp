#include "services/store/stored_repairs.hpp"

#include <utility>

#include "io/files/file_error.hpp"

namespace fles::farm {

StoredRepairs::StoredRepairs(const std::filesystem::path& folder, std::uint64_t run) {
  for (const auto& [series, present] : series_in(folder)) {
    if (series.kind != Series::Kind::kRepair) continue;
    // It was killed at its very start.
    if (present.end() == 1 && !present.has_manifest && ResultFileReader(series.file(0)).at_end()) continue;
    Repair& repair = repairs_.emplace_back(series);
    if (repair.files.opening().run() != run) throw io::FileError(repair.files.path(), "the file is of another run");
    repair.find_next();
  }
}

/// It passes over a slice that lacks its last piece.
void StoredRepairs::Repair::find_next() {
  files.seek(unread);
  slice.reset();
  for (std::optional<std::uint64_t> continued; !slice && files.has_record();) {
    const SeriesReader::Position position = files.position();
    const proto::SliceResult& piece = files.read().result();
    if (!piece.has_repair()) continue;
    if (std::exchange(continued, piece.slice().number()) != piece.slice().number()) first_piece = position;
    if (!piece.repair().is_continued()) slice = continued;
  }
  unread = files.position();
  if (!files.cut_file().empty()) throw io::FileError(files.cut_file(), "the file is cut short");
}

SeriesReader* StoredRepairs::find(std::uint64_t slice) {
  Repair* latest = nullptr;
  for (Repair& repair : repairs_) {
    while (repair.slice && *repair.slice < slice) repair.find_next();
    if (repair.slice == slice) latest = &repair;
  }
  if (latest == nullptr) return nullptr;
  latest->files.seek(latest->first_piece);
  return &latest->files;
}

}  // namespace fles::farm
