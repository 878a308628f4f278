#include "services/store/series_writer.hpp"

#include <cstdio>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "services/runtime/conditions.hpp"
#include "services/store/manifest.hpp"

namespace fles::farm {
namespace {

void write_checkpoint(const Series& series, const Contents& contents) {
  const std::filesystem::path partial = io::partial_name_of(series.checkpoint());
  ResultFileWriter file(partial);
  proto::Record record;
  *record.mutable_opening() = contents.short_opening();
  file.append(record);
  record.mutable_checkpoint()->set_holdings(contents.state().SerializeAsString());
  record.mutable_checkpoint()->mutable_files()->Add(contents.closed_files.begin(), contents.closed_files.end());
  file.append(record);
  file.sync();
  if (std::rename(partial.c_str(), series.checkpoint().c_str()) != 0)
    throw io::FileError::from_errno(series.checkpoint(), "replace");
  io::sync_folder(series.folder);
}

}  // namespace

SeriesWriter::SeriesWriter(Series series, const EarlierFiles& earlier, proto::Opening opening, std::uint64_t file_bytes)
    : series_(std::move(series)), file_bytes_(file_bytes), contents_(earlier.closed) {
  if (!earlier.fault.empty()) throw io::FileError(earlier.fault);
  *opening_.mutable_opening() = std::move(opening);
  // The last writer may have died between closing a file and listing it.
  if (const std::uint32_t closed = contents_.open_index();
      closed > 0 &&
      (count_listed_files(series_, opening_.opening().run()) < closed || !io::is_taken(series_.checkpoint())))
    list_closed_files();
  open_file();
  if (contents_.holdings.tally() != earlier.all.holdings.tally())
    throw io::FileError(series_.file(contents_.open_index()), "another farm has written this file");
}

void SeriesWriter::append(const proto::Record& record, std::span<const proto::Bytes> frames,
                          const io::Conditions* conditions) {
  const bool begins_slice = (record.has_result() || record.has_lost()) && !is_within_slice_;
  if (!file_) {
    open_file();
  } else if (begins_slice && file_->size() >= file_bytes_ && contents_.open_file.slices() > 0) {
    close_file();
    open_file();
  }
  // In this order, because the first may refuse the record.
  contents_.add(record);
  const std::uint64_t size = file_->size();
  if (conditions != nullptr && conditions_in_file_.insert(conditions->valid.begin_ns).second) {
    proto::Record with_conditions = record;
    *with_conditions.mutable_conditions() = encode(*conditions);
    file_->append(with_conditions, frames);
  } else {
    file_->append(record, frames);
  }
  bytes_written_ += file_->size() - size;
  is_within_slice_ = record.result().repair().is_continued();
}

void SeriesWriter::sync() {
  if (file_) file_->sync();
}

void SeriesWriter::close() {
  if (file_) close_file();
  file_.reset();
}

/// The last file stays locked until this one is.
void SeriesWriter::open_file() {
  const std::filesystem::path path = series_.file(contents_.open_index());
  conditions_in_file_.clear();
  bool has_opening = false;
  file_ = std::make_unique<ResultFileWriter>(path, [&](const proto::Record& record) {
    if (record.has_file_end() || (record.has_opening() && record.opening().run() != opening_.opening().run()))
      throw io::FileError(path, "another farm has written this file");
    has_opening = true;
    contents_.add(record);
  });
  if (has_opening) return;
  opening_.mutable_opening()->set_file(contents_.open_index());
  contents_.add(opening_);
  file_->append(opening_);
  file_->sync();
}

void SeriesWriter::close_file() {
  proto::Record end;
  end.mutable_file_end();
  file_->append(end);
  file_->sync();
  contents_.close_file(file_->checksums());
  list_closed_files();
}

void SeriesWriter::list_closed_files() const {
  write_checkpoint(series_, contents_);
  write_manifest(series_, opening_.opening(), contents_.closed_files);
}

}  // namespace fles::farm
