#pragma once

#include <span>

#include "reco/exec/row_sorter.hpp"
#include "reco/exec/transfers.hpp"
#include "reco/sts/input_loader.hpp"

// The digis that are kept. They are unpacked a second time, since all others never take that form.

namespace fles {

/// For each raw word.
struct ListUnpackedDigis {
  List list;
  WordInput input;
  TimeRanges wanted;
  Digi* digis;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const WordPack<L> words = input.load<L>(pack);
    words.for_each(words.near(wanted), [&](Word word, std::int64_t stated_ns) {
      const UnpackedWord unpacked = input.cabling.unpack(word, words.equipment.first_asic);
      const std::int64_t ns = stated_ns + unpacked.shift_ns;
      if (unpacked.outcome != UnpackedWord::kDigi || !wanted.contains(ns)) return;
      out.add(1, [&](int entry) { digis[entry] = {ns, unpacked.address, unpacked.channel, unpacked.charge}; });
    });
  }
};

/// For each digi.
struct ListGivenDigis {
  List list;
  DigiInput input;
  TimeRanges wanted;
  Digi* digis;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    input.for_each(pack, [&](int /*item*/, const Digi& digi) {
      if (wanted.contains(digi.time_ns)) out.add(1, [&](int entry) { digis[entry] = digi; });
    });
  }
};

struct DigiColumns {
  std::int64_t* time_ns;
  std::uint32_t *address, *channel;
  std::uint16_t* charge;
};

/// For each entry of a list of rows.
struct StoreDigis {
  const std::uint64_t* rows;
  const Digi* digis;
  DigiColumns out;

  FLES_INLINE void operator()(int i) const {
    const Digi digi = digis[row_in(rows[i])];
    out.time_ns[i] = digi.time_ns;
    out.address[i] = digi.address;
    out.channel[i] = digi.channel;
    out.charge[i] = digi.charge;
  }
};

class DigiGatherer {
 public:
  explicit DigiGatherer(Executor& executor)
      : executor_(executor),
        tally_(executor),
        ranges_(executor),
        listed_(executor),
        sorter_(executor),
        columns_(executor) {}

  /// Those in `ranges`, which union_of() has made, in the order of sorted_by_time().
  [[nodiscard]] Digis run(const LoadedInput& input, std::span<const TimeRange> ranges);

 private:
  struct Counts {
    int stop, listed;
  };

  Executor& executor_;
  Tally<Counts> tally_;
  Mirror<TimeRange> ranges_;
  Buffer<Digi> listed_;
  RowSorter sorter_;
  Mirror<std::byte> columns_;
};

}  // namespace fles
