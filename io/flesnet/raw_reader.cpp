#include "io/flesnet/raw_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/flesnet/unpacker.hpp"

namespace fles::io::flesnet {
namespace {

/// A thread splits so many bytes while they are still in its cache.
constexpr std::size_t kTaskBytes = std::size_t{512} << 10;

/// The earliest epoch that still finds its place in a microslice of this time: that of a hit one epoch before it.
std::int64_t earliest_epoch_ns(std::int64_t microslice_ns) {
  constexpr WindowGrid kEpochs{.length_ns = kEpochNs, .halo_ns = 0};
  return kEpochs.core(kEpochs.window_at(microslice_ns) - 1).begin_ns;
}

}  // namespace

RawReader::RawReader(std::unique_ptr<TimesliceSource> timeslices, RawOptions options)
    : timeslices_(std::move(timeslices)),
      options_(std::move(options)),
      coverage_(options_.expected_links, options_.takes_link),
      filler_(options_.allocate),
      threads_(options_.threads) {}

SourceState RawReader::read(Epochs& epochs) {
  if (ended_ && damage_) throw FileError(*damage_);
  if (ended_) return State::kEnded;
  if (!queue_.empty() || take_timeslice()) {
    read_piece();
    const bool has_had_turn = options_.node && queue_.empty();
    give_until(
        earliest_epoch_ns(std::max(queue_.next_ns(), has_had_turn ? options_.node->next_turn_ns() : -kMaxTimeNs)),
        epochs);
    return State::kMore;
  }
  if (!ended_) return State::kIdle;
  coverage_.finish();
  // What is cut off or left unread may lie anywhere behind the last epoch.
  const std::int64_t end_ns = !damage_ && timeslices_->ended() ? kMaxTimeNs : complete_until_ns_;
  give_until(held_.empty() ? end_ns : std::max(end_ns, held_.rows.back().time_ns + 1), epochs);
  return State::kMore;
}

std::vector<Loss> RawReader::take_lost_time() {
  std::vector<Loss> losses = coverage_.take();
  if (options_.node) options_.node->correct(losses);
  return losses;
}

bool RawReader::take_timeslice() {
  const Ending& ending = options_.ending;
  ended_ = ending.reached(taken_) && (ending.max_timeslices == taken_ || !timeslices_->stop());
  if (ended_) return false;
  if (options_.node) options_.node->release();
  const Timeslice* timeslice = nullptr;
  try {
    timeslice = timeslices_->next(losses_);
    ended_ = timeslices_->ended();
  } catch (const FileError& error) {
    damage_ = error;
    ended_ = true;
  }
  if (timeslice == nullptr) return false;
  ++taken_;
  coverage_.enter(*timeslice, losses_);
  if (options_.on_timeslice) options_.on_timeslice(timeslice->core);
  if (const auto token = options_.borrow && !timeslice->buffer.empty() ? options_.borrow(*timeslice) : nullptr) {
    loan_ = {token, reinterpret_cast<const std::byte*>(timeslice->buffer.data())};
    loan_bytes_ = timeslice->buffer.size();
  }
  queue_.enqueue(options_.node ? options_.node->enter(*timeslice, losses_) : *timeslice);
  return true;
}

void RawReader::read_piece() {
  payloads_.clear();
  for (const Microslice* microslice : queue_.take(options_.piece_bytes)) {
    if (options_.takes_link && !options_.takes_link(microslice->descriptor.eq_id)) continue;
    const MicrosliceDescriptor& descriptor = microslice->descriptor;
    if (has_known_format(descriptor, losses_)) {
      payloads_.push_back({microslice, nullptr});
    } else if (descriptor.sys_id == kStsSystem) {
      coverage_.book(descriptor, "microslices_unknown_format", descriptor.size / sizeof(Word));
    }
  }
  if (loan_) held_.blocks.push_back({loan_, loan_bytes_, TimeRange{complete_until_ns_, kMaxTimeNs}});
  const std::size_t tasks = plan_tasks();
  try {
    threads_.for_each(tasks, [this](std::size_t task, int /*thread*/) { run(tasks_[task]); });
    hold(std::span(tasks_).first(tasks));
  } catch (const FileError& error) {
    // The rest of this timeslice is lost, but other files may still have whole ones.
    damage_ = error;
    coverage_.book_cut(complete_until_ns_);
    queue_.clear();
  }
}

/// Neighbours in the input stay neighbours in memory, so that one call can read them.
std::size_t RawReader::plan_tasks() {
  std::ranges::stable_sort(payloads_, {}, [](const Payload& payload) { return payload.microslice->position; });
  std::size_t tasks = 0;
  for (std::size_t begin = 0, end = 0; begin < payloads_.size(); begin = end) {
    for (std::size_t bytes = 0; end < payloads_.size() && bytes < kTaskBytes; ++end) {
      const std::size_t size = payloads_[end].microslice->descriptor.size;
      payloads_[end].place = place_for(*payloads_[end].microslice);
      bytes += size;
    }
    if (tasks == tasks_.size()) tasks_.emplace_back();
    tasks_[tasks++].payloads = std::span(payloads_).subspan(begin, end - begin);
  }
  return tasks;
}

void RawReader::run(Task& task) {
  task.epochs.clear();
  task.losses = {};
  for (auto next = task.payloads.begin(); next != task.payloads.end();) {
    if (next->microslice->file == nullptr) {
      if (next->place != next->microslice->payload.data()) std::ranges::copy(next->microslice->payload, next->place);
      ++next;
      continue;
    }
    const Payload& first = *next;
    std::size_t bytes = 0;
    do {
      bytes += (next++)->microslice->descriptor.size;
    } while (next != task.payloads.end() && next->place == first.place + bytes &&
             next->microslice->file == first.microslice->file &&
             next->microslice->position == first.microslice->position + bytes);
    first.microslice->file->read_at(first.microslice->position, {first.place, bytes});
  }
  for (Payload& payload : task.payloads) {
    const Microslice& stored = *payload.microslice;
    const std::size_t before = task.epochs.size();
    payload.fault =
        split_checked({stored.descriptor, {payload.place, stored.descriptor.size}, nullptr, 0, stored.restamped},
                      task.epochs, task.losses);
    payload.gave_words = task.epochs.size() > before;
  }
}

void RawReader::hold(std::span<const Task> tasks) {
  for (const Task& task : tasks) {
    losses_ += task.losses;
    for (const auto& [microslice, place, fault, gave_words] : task.payloads) {
      if (fault != nullptr)
        coverage_.book(microslice->descriptor, fault, gave_words ? 0 : microslice->descriptor.size / sizeof(Word));
    }
    for (const EpochWords& epoch : task.epochs) {
      if (epoch.time_ns >= complete_until_ns_) {
        held_.rows.push_back(epoch);
        continue;
      }
      for (std::size_t place = 0; place < epoch.count; ++place)
        losses_.digis_mistimed += word_of(epoch, place).is_digi();
      // Its own time has been handed on, so as much of the time that follows is booked.
      coverage_.book(epoch.eq_id, {complete_until_ns_, complete_until_ns_ + kEpochNs}, "digis_mistimed", epoch.count);
    }
  }
  std::ranges::stable_sort(held_.rows, {}, &EpochWords::time_ns);
}

void RawReader::give_until(std::int64_t end_ns, Epochs& epochs) {
  complete_until_ns_ = std::max(complete_until_ns_, end_ns);
  const auto due = static_cast<std::size_t>(
      std::ranges::lower_bound(held_.rows, complete_until_ns_, {}, &EpochWords::time_ns) - held_.rows.begin());
  epochs.append(held_, 0, due);
  spare_.append(held_, due, held_.size());
  std::swap(held_, spare_);
  spare_.clear();
  // Only their times tell the timeslices of one buffer apart. So the few words that wait for the next one are copied.
  for (DataBlock& block : epochs.blocks) {
    if (block.borrowed) block.borrowed->end_ns = std::min(block.borrowed->end_ns, complete_until_ns_);
  }
  if (queue_.empty() && loan_) {
    held_.copy_borrowed(filler_);
    loan_.reset();
  }
  compact_held();
}

/// A link whose clock is ahead would keep every block alive with a few words, for up to a second of the beam.
void RawReader::compact_held() {
  constexpr std::size_t kFewBlocks = 6;
  const std::size_t blocks = held_.blocks.size();
  if (blocks <= kFewBlocks || held_.words * sizeof(Word) > blocks * kBlockBytes / 4) return;
  const std::vector<DataBlock> sparse = std::exchange(held_.blocks, {});
  for (EpochWords& epoch : held_.rows) {
    const std::size_t bytes = epoch.count * sizeof(Word);
    epoch.words = static_cast<const std::byte*>(std::memcpy(make_room(bytes), epoch.words, bytes));
  }
}

char* RawReader::place_for(const Microslice& microslice) {
  const char* const payload = microslice.payload.data();
  const bool stays = loan_ && reinterpret_cast<std::uintptr_t>(payload) % sizeof(Word) == 0;
  // Nothing is written there.
  return stays ? const_cast<char*>(payload) : make_room(microslice.descriptor.size);
}

char* RawReader::make_room(std::size_t bytes) {
  return reinterpret_cast<char*>(filler_.make_room(bytes, sizeof(Word), held_.blocks));
}

}  // namespace fles::io::flesnet
