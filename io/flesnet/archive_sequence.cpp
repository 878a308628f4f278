#include "io/flesnet/archive_sequence.hpp"

#include <utility>

#include "io/flesnet/inputs.hpp"

namespace fles::io::flesnet {

void ArchiveFindings::throw_damage() const {
  if (!first_damage) return;
  if (damaged_files == 1) throw FileError(*first_damage);
  throw FileError(std::to_string(damaged_files) + " damaged files, the first", first_damage->what());
}

ArchiveSequence::ArchiveSequence(const std::string& input, ArchiveFindings& findings) : findings_(findings) {
  for (std::filesystem::path& file : files_of(input)) files_.push_back(std::move(file));
  open_next();
}

void ArchiveSequence::open_next() {
  const std::filesystem::path path = std::move(files_.front());
  files_.pop_front();
  reader_ = std::make_unique<ArchiveReader>(path, ArchiveReader::Payloads::kLeaveInFile);
  const bool microslices = reader_->info().kind == Kind::kMicroslices;
  if (findings_.of_microslices.value_or(microslices) != microslices) {
    throw FileError(path, "archives of timeslices and of microslices cannot be merged");
  }
  findings_.of_microslices = microslices;
}

void ArchiveSequence::give_up_file(const FileError& error) {
  if (findings_.damaged_files++ == 0) findings_.first_damage = error;
  reader_.reset();
}

std::optional<RecordStart> ArchiveSequence::peek() {
  while (reader_ || !files_.empty()) {
    try {
      if (!reader_) open_next();
      if (const auto index = reader_->next_index()) return RecordStart{*index, reader_->next_start_ns()};
      reader_.reset();
    } catch (const FileError& error) {
      give_up_file(error);
    }
  }
  return std::nullopt;
}

const Timeslice* ArchiveSequence::next() {
  while (peek()) {
    try {
      return reader_->next();
    } catch (const FileError& error) {
      give_up_file(error);
    }
  }
  return nullptr;
}

}  // namespace fles::io::flesnet
