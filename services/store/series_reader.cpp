#include "services/store/series_reader.hpp"

#include <algorithm>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "services/store/manifest.hpp"

namespace fles::farm {

proto::Opening read_opening(ResultFileReader& file) {
  const proto::Opening& opening = file.read().opening();
  if (opening.stores() == 0 || opening.windows().length_ns() <= 0)
    throw io::FileError(file.path(), "the file has no valid opening record");
  return opening;
}

SeriesReader::SeriesReader(Series series)
    : series_(std::move(series)),
      file_(std::make_unique<ResultFileReader>(series_.file(0))),
      opening_(read_opening(*file_)),
      known_files_(std::max(series_in(series_.folder)[series_].end(), count_listed_files(series_, opening_.run()))) {}

bool SeriesReader::has_record() {
  while (file_->at_end()) {
    std::unique_ptr<ResultFileReader> next = open_next();
    if (!next) return false;
    // The next file was begun after this one's last record.
    file_->measure();
    if (!file_->at_end()) break;
    if (closed_files_ <= index_ && cut_file_.empty()) cut_file_ = path();
    file_ = std::move(next);
    ++index_;
  }
  return true;
}

/// Null if the series ends here, for now.
std::unique_ptr<ResultFileReader> SeriesReader::open_next() const {
  const std::filesystem::path next_path = series_.file(index_ + 1);
  if (!io::is_taken(next_path)) {
    if (index_ + 1 < known_files_) throw io::FileError(next_path, "this file of the run is missing");
    return nullptr;
  }
  auto next = std::make_unique<ResultFileReader>(next_path);
  // The last one may not have its opening yet.
  if (next->at_end() && index_ + 2 >= known_files_) return nullptr;
  const proto::Opening own = read_opening(*next);
  if (own.run() != opening_.run() || own.store() != opening_.store() || own.file() != index_ + 1)
    throw io::FileError(next_path, "the file is of another store or another run, or has been renamed");
  return next;
}

void SeriesReader::seek(Position position) {
  if (position.file != index_) file_ = std::make_unique<ResultFileReader>(series_.file(position.file));
  index_ = position.file;
  file_->seek(position.byte);
}

const proto::Record& SeriesReader::read() {
  const proto::Record& record = file_->read();
  if (record.has_file_end()) closed_files_ = std::max(closed_files_, index_ + 1);
  return record;
}

}  // namespace fles::farm
