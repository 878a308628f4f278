#include "reco/sts/input_loader.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace fles {
namespace {

constexpr std::size_t kMostItems = std::size_t{1} << 28;

int tiles_of(int items) { return (items + kTileItems - 1) / kTileItems; }

template <class Run>
int items_of(const std::vector<Run>& runs) {
  return runs.empty() ? 0 : runs.back().first_item + tiles_of(runs.back().count) * kTileItems;
}

template <class Run>
int next_item(const std::vector<Run>& runs, std::size_t count, TimeRange range) {
  if (items_of(runs) + count > kMostItems) {
    throw std::invalid_argument("more than " + std::to_string(kMostItems) + " digis lie between " +
                                std::to_string(range.begin_ns) + " and " + std::to_string(range.end_ns) + " ns");
  }
  return items_of(runs);
}

template <class Run>
Runs<Run> send_runs(const std::vector<Run>& runs, Mirror<Run>& sent, Mirror<int>& tiles) {
  const int items = items_of(runs);
  int* tile = tiles.reserve_host(items / kTileItems);
  for (int run = 0; run < std::ssize(runs); ++run) tile = std::fill_n(tile, tiles_of(runs[run].count), run);
  return {sent.upload(runs), tiles.upload(items / kTileItems), items};
}

}  // namespace

InputLoader::InputLoader(Executor& executor, const Cabling& cabling)
    : executor_(executor),
      cabling_(cabling),
      tables_(executor),
      resident_cabling_(TableWriter::fill(executor, tables_,
                                          [&](TableWriter& tables) {
                                            return CablingView{tables.add(cabling.asics).first,
                                                               tables.add(cabling.responses).first,
                                                               tables.add(cabling.channels).first};
                                          })),
      bytes_(executor),
      sent_word_runs_(executor),
      sent_digi_runs_(executor),
      word_tiles_(executor),
      digi_tiles_(executor) {}

LoadedInput InputLoader::load(const SliceInput& slice, TimeRange range) {
  word_runs_.clear();
  digi_runs_.clear();
  for (const std::span<const EpochWords> epochs : slice.raw) choose_words(epochs, range);
  for (const DigisView& digis : slice.digis) choose_digis(digis, range);
  if (!executor_.shares_host_memory()) stage();
  return {{send_runs(word_runs_, sent_word_runs_, word_tiles_), resident_cabling_},
          {send_runs(digi_runs_, sent_digi_runs_, digi_tiles_)},
          range};
}

void InputLoader::choose_words(std::span<const EpochWords> epochs, TimeRange range) {
  auto epoch = std::ranges::lower_bound(epochs, range.begin_ns - cabling_.reach_ns(), {}, &EpochWords::time_ns);
  for (; epoch != epochs.end() && epoch->time_ns < range.end_ns + cabling_.reach_ns(); ++epoch) {
    const Equipment& equipment = cabling_.equipment(epoch->eq_id);
    if (epoch->count > 0 && epoch->time_ns + equipment.least_shift_ns < range.end_ns &&
        epoch->time_ns + equipment.most_shift_ns + kEpochNs > range.begin_ns) {
      word_runs_.push_back({next_item(word_runs_, epoch->count, range), static_cast<int>(epoch->count), epoch->words,
                            epoch->time_ns, equipment});
    }
  }
}

void InputLoader::choose_digis(const DigisView& all, TimeRange range) {
  const DigisView digis = within(all, range);
  if (digis.size() == 0) return;
  digi_runs_.push_back({next_item(digi_runs_, digis.size(), range), static_cast<int>(digis.size()),
                        digis.time_ns.data(), digis.address.data(), digis.channel.data(), digis.charge.data()});
}

/// The driver could stage the host's memory itself, but only for one thread at a time.
void InputLoader::stage() {
  const auto for_each_array = [&](const auto& visit) {
    for (WordRun& run : word_runs_) visit(run.words, run.count * sizeof(Word));
    for (DigiRun& run : digi_runs_) {
      Digis::for_each_column([&](auto*& column) { visit(column, run.count * sizeof *column); }, run);
    }
  };
  const auto padded = [](std::size_t bytes) { return (bytes + 7) / 8 * 8; };
  std::size_t size = 0;
  for_each_array([&](const void* /*array*/, std::size_t bytes) { size += padded(bytes); });
  std::byte* const host = bytes_.reserve_host(size);
  const std::byte* const device = bytes_.reserve_device(size);
  std::size_t next = 0;
  for_each_array([&]<class T>(const T*& array, std::size_t bytes) {
    std::memcpy(host + next, array, bytes);
    array = reinterpret_cast<const T*>(device + next);
    next += padded(bytes);
  });
  bytes_.upload(size);
}

}  // namespace fles
