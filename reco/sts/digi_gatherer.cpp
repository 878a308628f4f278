#include "reco/sts/digi_gatherer.hpp"

#include "reco/exec/stage_queue.hpp"

namespace fles {
namespace {

/// The widest comes first, so all are aligned.
DigiColumns digi_columns_in(std::byte* block, int count) {
  DigiColumns columns{};
  Digis::for_each_column(
      [&]<class T>(T*& column) { column = reinterpret_cast<T*>(std::exchange(block, block + count * sizeof(T))); },
      columns);
  return columns;
}

}  // namespace

Digis DigiGatherer::run(const LoadedInput& input, std::span<const TimeRange> ranges) {
  if (ranges.empty()) return {};
  const TimeRanges wanted{{ranges_.upload(ranges), static_cast<int>(ranges.size())}};
  Counts* const counts = tally_.reset();
  const StageQueue run{executor_, &counts->stop};
  Digi* const listed = listed_.reserve(input.words.items + input.digis.items);
  int count = 0;
  if (input.words.items > 0) {
    run(ListUnpackedDigis{{nullptr, &counts->listed, input.words.items}, input.words, wanted, listed},
        input.words.items);
    count += tally_.fetch().listed;
  }
  if (input.digis.items > 0) {
    run(ListGivenDigis{{nullptr, &counts->listed, input.digis.items}, input.digis, wanted, listed + count},
        input.digis.items);
    count += tally_.fetch().listed;
  }

  const int channel_bits = input.digis.items > 0 ? 32 : bits_for(kModuleChannels);
  const int time_bits = bits_for(input.range.end_ns - input.range.begin_ns);
  const std::uint64_t* const order =
      sorter_.sort(nullptr, count,
                   {SortField::of(listed, &Digi::charge, 16), SortField::of(listed, &Digi::channel, channel_bits),
                    SortField::of(listed, &Digi::address, 32),
                    SortField::of(listed, &Digi::time_ns, time_bits, input.range.begin_ns)});
  run(StoreDigis{order, listed, digi_columns_in(columns_.reserve_device(count * kBytesPerDigi), count)}, count);
  columns_.download(count * kBytesPerDigi);
  executor_.wait();
  Digis digis;
  const DigiColumns columns = digi_columns_in(columns_.host(), count);
  Digis::for_each_column([&](auto& to, const auto* from) { to.assign(from, from + count); }, digis, columns);
  return digis;
}

}  // namespace fles
