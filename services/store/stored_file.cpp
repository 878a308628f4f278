#include "services/store/stored_file.hpp"

#include "io/files/file_error.hpp"
#include "scheduler/slice.hpp"
#include "services/runtime/signals.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/series_reader.hpp"

namespace fles::farm {

StoredFile::StoredFile(const std::filesystem::path& path, bool salvage)
    : file_(path), opening_(read_opening(file_)), covered_until_ns_(scheduler::kStartOfTime) {
  try {
    find_slices();
  } catch (const io::FileError& error) {
    if (!salvage) throw;
    end_.damage = error.what();
  }
  end_.lacking = path;
  if (end_.closing && end_.closing->slices() != positions_.size()) end_.closing.reset();
}

void StoredFile::find_slices() {
  std::uint64_t first_piece = 0;
  for (std::optional<std::uint64_t> continued; !file_.at_end();) {
    check_stop_signals();
    const std::uint64_t position = file_.position();
    const proto::Record& record = file_.read();
    if (record.has_checkpoint()) throw io::FileError(file_.path(), "a checkpoint has no slices");
    if (record.has_closing()) end_.closing = record.closing();
    if (record.has_closing() || record.has_file_end()) end_.fault.clear();
    if (!record.has_result() && !record.has_lost()) continue;
    end_ = End{.fault = "the file was not closed"};
    slice_ = slice_of(record).number();
    if (std::exchange(continued, slice_) != slice_) first_piece = position;
    if (record.result().repair().is_continued()) continue;
    continued.reset();
    if (!positions_.emplace(slice_, first_piece).second) place().fail("the file has it twice");
  }
}

const proto::Record* StoredFile::next() {
  check_stop_signals();
  if (!is_within_slice_) {
    if (positions_.empty()) return nullptr;
    const auto first = positions_.extract(positions_.begin());
    slice_ = first.key();
    file_.seek(first.mapped());
  }
  const proto::Record& record = file_.read();
  is_within_slice_ = record.result().repair().is_continued();
  const proto::Slice& slice = slice_of(record);
  if (slice.since_ns() < covered_until_ns_ || !has_valid_times(slice))
    place().fail("it begins before the one ahead of it ends");
  covered_until_ns_ = slice.core().end_ns();
  return &record;
}

}  // namespace fles::farm
