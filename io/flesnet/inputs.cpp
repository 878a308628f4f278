#include "io/flesnet/inputs.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"
#include "io/flesnet/subscriber.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::string_view kCounter = "%n";
constexpr std::size_t kCounterDigits = 4;
/// A sequence ends where this many numbers in a row have no file.
constexpr int kLongestHole = 1000;

std::string with_number(std::string name, std::uint64_t number) {
  std::string digits = std::to_string(number);
  digits.insert(0, kCounterDigits - std::min(kCounterDigits, digits.size()), '0');
  for (auto at = name.find(kCounter); at != std::string::npos; at = name.find(kCounter)) {
    name.replace(at, kCounter.size(), digits);
  }
  return name;
}

class MergedArchives final : public TimesliceSource {
 public:
  explicit MergedArchives(const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) {
      const std::vector<std::filesystem::path> files = files_of(input);
      open_next(sequences_.emplace_back(Sequence{.files = {files.begin(), files.end()}}));
    }
  }

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return of_microslices_.value_or(false); }

 private:
  struct Sequence {
    std::deque<std::filesystem::path> files;  ///< Not yet opened.
    std::unique_ptr<ArchiveReader> reader{};
  };

  const Timeslice* fetch(Losses& /*losses*/) override {
    while (Sequence* sequence = earliest()) {
      try {
        return sequence->reader->next();
      } catch (const FileError& error) {
        give_up_file(*sequence, error);
      }
    }
    ended_ = true;
    if (damaged_files_ > 1) {
      throw FileError(std::to_string(damaged_files_) + " damaged files, the first", first_damage_->what());
    }
    if (first_damage_) throw FileError(*first_damage_);
    return nullptr;
  }

  void open_next(Sequence& sequence) {
    const std::filesystem::path path = std::move(sequence.files.front());
    sequence.files.pop_front();
    sequence.reader = std::make_unique<ArchiveReader>(path, ArchiveReader::Payloads::kLeaveInFile);
    const bool microslices = sequence.reader->info().kind == Kind::kMicroslices;
    if (of_microslices_.value_or(microslices) != microslices) {
      throw FileError(path, "archives of timeslices and of microslices cannot be merged");
    }
    of_microslices_ = microslices;
  }

  /// The other files still have whole records to give, so the error waits for the end.
  void give_up_file(Sequence& sequence, const FileError& error) {
    if (damaged_files_++ == 0) first_damage_ = error;
    sequence.reader.reset();
  }

  std::optional<std::uint64_t> next_index(Sequence& sequence) {
    while (sequence.reader || !sequence.files.empty()) {
      try {
        if (!sequence.reader) open_next(sequence);
        if (const auto index = sequence.reader->next_index()) return index;
        sequence.reader.reset();
      } catch (const FileError& error) {
        give_up_file(sequence, error);
      }
    }
    return std::nullopt;
  }

  Sequence* earliest() {
    Sequence* best = nullptr;
    std::uint64_t lowest = 0;
    for (Sequence& sequence : sequences_) {
      const std::optional<std::uint64_t> index = next_index(sequence);
      if (!index || (best != nullptr && *index >= lowest)) continue;
      best = &sequence;
      lowest = *index;
    }
    return best;
  }

  std::vector<Sequence> sequences_;
  std::optional<bool> of_microslices_;
  std::optional<FileError> first_damage_;
  std::uint64_t damaged_files_ = 0;
  bool ended_ = false;
};

}  // namespace

bool is_publisher(const std::string& input) { return input.starts_with("tcp://"); }

bool is_sequence(const std::string& input) {
  std::error_code ignored;
  return input.find(kCounter) != std::string::npos && !std::filesystem::exists(input, ignored);
}

bool is_flesnet_input(const std::string& input) {
  if (is_publisher(input) || is_sequence(input)) return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(input, ignored)) return input.ends_with(".tsa") || input.ends_with(".msa");
  std::string head(kSignature.size(), '\0');
  InputFile::open(input)->read(head);
  return head == kSignature;
}

std::vector<std::filesystem::path> files_of(const std::string& input) {
  if (!is_sequence(input)) return {input};
  std::vector<std::filesystem::path> files;
  for (std::uint64_t number = 0, hole = 0; hole < kLongestHole; ++number, ++hole) {
    std::error_code ignored;
    if (std::string name = with_number(input, number); std::filesystem::exists(name, ignored)) {
      files.emplace_back(std::move(name));
      hole = 0;
    }
  }
  if (files.empty()) throw FileError(input, "the sequence has no file, such as " + with_number(input, 0));
  return files;
}

std::unique_ptr<TimesliceSource> open_timeslices(const std::vector<std::string>& inputs) {
  if (inputs.empty()) throw std::invalid_argument("there is no archive or publisher to read");
  const auto publisher = std::ranges::find_if(inputs, is_publisher);
  if (publisher == inputs.end()) return std::make_unique<MergedArchives>(inputs);
  if (inputs.size() > 1) throw FileError(*publisher, "a publisher cannot be merged with other inputs");
  return subscribe(*publisher);
}

}  // namespace fles::io::flesnet
