#include "proto/components.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace fles::proto {
namespace {

struct EpochRow {
  std::int64_t time_ns;
  std::uint64_t offset;  ///< In its stretch; bytes.
  std::uint32_t stretch, count;
  std::uint64_t eq_id;
};

/// Words that can travel as one frame.
struct Stretch {
  std::uintptr_t begin, end;

  /// The words between two epochs of a link, or between two microslices, go along to save a frame.
  bool take_in(Stretch next) {
    constexpr std::uintptr_t kLongestGapBytes = 32;
    if (next.begin < begin || next.begin > end + kLongestGapBytes) return false;
    end = std::max(end, next.end);
    return true;
  }
};

void write_epochs(std::span<const EpochWords> epochs, Frames& frames, ComponentMemory& memory) {
  // A link's epochs mostly follow each other in memory, which leaves far fewer stretches to sort.
  struct OfLink {
    Stretch stretch;
    const std::byte* words;
    std::uint32_t frame = 0;
  };
  std::vector<OfLink> of_links;
  std::vector<std::size_t> of_row(epochs.size());
  std::unordered_map<std::uint16_t, std::size_t> latest;
  for (std::size_t row = 0; row < epochs.size(); ++row) {
    const auto address = reinterpret_cast<std::uintptr_t>(epochs[row].words);
    const Stretch own{address, address + epochs[row].count * kBytesPerWord};
    const auto [known, is_new] = latest.try_emplace(epochs[row].eq_id);
    if (is_new || !of_links[known->second].stretch.take_in(own)) {
      known->second = of_links.size();
      of_links.push_back({own, epochs[row].words});
    }
    of_row[row] = known->second;
  }
  std::vector<OfLink*> by_address(of_links.size());
  std::iota(by_address.begin(), by_address.end(), of_links.data());
  std::ranges::sort(by_address, {}, [](const OfLink* one) { return one->stretch.begin; });

  Column<std::byte>& table = memory.bytes.emplace_back(epochs.size() * sizeof(EpochRow));
  frames.push_back(table);
  const std::size_t first = frames.size();
  Stretch joined{};
  for (OfLink* const one : by_address) {
    if (frames.size() == first || !joined.take_in(one->stretch)) {
      joined = one->stretch;
      frames.emplace_back(one->words, 0);
    }
    frames.back() = {frames.back().data(), joined.end - joined.begin};
    one->frame = static_cast<std::uint32_t>(frames.size() - 1 - first);
  }
  for (std::size_t row = 0; row < epochs.size(); ++row) {
    const EpochWords& epoch = epochs[row];
    const std::uint32_t frame = of_links[of_row[row]].frame;
    const EpochRow written{epoch.time_ns, static_cast<std::uint64_t>(epoch.words - frames[first + frame].data()), frame,
                           epoch.count, epoch.eq_id};
    std::memcpy(&table[row * sizeof written], &written, sizeof written);
  }
}

std::span<const EpochWords> read_epochs(std::span<const Bytes> frames, ComponentMemory& memory) {
  if (frames.empty() || frames[0].size() % sizeof(EpochRow) != 0)
    throw FormatError("raw words come without their epochs");
  std::vector<EpochWords>& epochs = memory.epochs.emplace_back();
  const std::span<const Bytes> stretches = frames.subspan(1);
  for (std::size_t row = 0; row < frames[0].size() / sizeof(EpochRow); ++row) {
    const auto [time_ns, offset, stretch, count, eq_id] = load<EpochRow>(frames[0], row);
    if (stretch >= stretches.size() || offset > stretches[stretch].size() ||
        count * kBytesPerWord > stretches[stretch].size() - offset) {
      throw FormatError("an epoch lies outside its frame");
    }
    epochs.push_back({time_ns, stretches[stretch].data() + offset, count, static_cast<std::uint16_t>(eq_id)});
  }
  return epochs;
}

template <class Table, class View>
View read_columns(std::span<const Bytes> frames, ComponentMemory& memory) {
  View view{};
  Table::for_each_column(
      [&]<class T>(std::span<const T>& column) {
        if (frames.empty() || frames[0].size() % sizeof(T) != 0)
          throw FormatError("hits or digis lack a column, or it ends inside a value");
        Bytes frame = std::exchange(frames, frames.subspan(1))[0];
        if (reinterpret_cast<std::uintptr_t>(frame.data()) % alignof(T) != 0)
          frame = memory.bytes.emplace_back(frame.begin(), frame.end());
        column = {reinterpret_cast<const T*>(frame.data()), frame.size() / sizeof(T)};
      },
      view);
  if (!frames.empty() || !has_whole_rows(view))
    throw FormatError("the columns of hits or digis differ in number or length");
  return view;
}

}  // namespace

void write_components(const SliceInput& slice, ComponentList& components, Frames& frames, ComponentMemory& memory) {
  std::size_t before = frames.size();
  const auto end_component = [&](Component::Kind kind) {
    Component& component = *components.Add();
    component.set_kind(kind);
    component.set_frames(static_cast<std::uint32_t>(frames.size() - std::exchange(before, frames.size())));
  };
  const auto add_column = [&](const auto& column) { frames.push_back(std::as_bytes(column)); };
  for (const std::span<const EpochWords> epochs : slice.raw) {
    write_epochs(epochs, frames, memory);
    end_component(Component::KIND_RAW_WORDS);
  }
  for (const DigisView& digis : slice.digis) {
    Digis::for_each_column(add_column, digis);
    end_component(Component::KIND_DIGIS);
  }
  for (const HitsView& hits : slice.hits) {
    Hits::for_each_column(add_column, hits);
    end_component(Component::KIND_HITS);
  }
}

SliceInput read_components(const ComponentList& components, std::span<const Bytes> frames, ComponentMemory& memory) {
  SliceInput slice;
  for (const Component& component : components) {
    if (component.frames() > frames.size()) throw FormatError("a component lacks some of its frames");
    const std::span<const Bytes> own =
        std::exchange(frames, frames.subspan(component.frames())).first(component.frames());
    if (component.kind() == Component::KIND_RAW_WORDS) {
      slice.raw.push_back(read_epochs(own, memory));
    } else if (component.kind() == Component::KIND_DIGIS) {
      slice.digis.push_back(read_columns<Digis, DigisView>(own, memory));
    } else if (component.kind() == Component::KIND_HITS) {
      slice.hits.push_back(read_columns<Hits, HitsView>(own, memory));
    } else {
      throw FormatError("a component is of an unknown kind");
    }
  }
  if (!frames.empty()) throw FormatError("a slice has more frames than its components");
  return slice;
}

}  // namespace fles::proto
