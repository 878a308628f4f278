#include "io/flesnet/shm/work_item.hpp"

#include <optional>
#include <utility>

#include "io/flesnet/components.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::uint32_t kNewestWorkItem = 1;

std::vector<std::uint64_t> read_places(ByteStream& stream) {
  std::vector<std::uint64_t> places(within_limit(stream.get<std::uint64_t>(), "components", kMaxComponents));
  for (std::uint64_t& place : places) place = stream.get<std::uint64_t>();
  return places;
}

std::vector<ComponentDescriptor> read_descriptors(ByteStream& stream) {
  TypeVersion of_list;
  TypeVersion of_element;
  read_tag(stream, of_list, "component list", 0);
  std::vector<ComponentDescriptor> descriptors(within_limit(stream.get<std::uint64_t>(), "components", kMaxComponents));
  known_version(stream.get<std::uint32_t>(), "component descriptor", kNewestComponentDescriptor);
  for (ComponentDescriptor& descriptor : descriptors) descriptor = read_component_descriptor(stream, of_element);
  return descriptors;
}

std::optional<std::string_view> part_of(std::string_view buffer, std::uint64_t place, std::uint64_t size) {
  if (place > buffer.size() || size > buffer.size() - place) return std::nullopt;
  return buffer.substr(place, size);
}

std::optional<ComponentDescriptor> descriptor_in(std::string_view buffer, const WorkItem& item, std::size_t component) {
  if (!item.descriptors.empty()) return item.descriptors[component];
  using Numbers = std::array<std::uint64_t, 4>;
  const std::optional<std::string_view> bytes =
      part_of(buffer, item.descriptor_places[component],
              sizeof(Numbers) + (item.has_component_flags ? sizeof(std::uint32_t) : 0));
  if (!bytes) return std::nullopt;
  const auto [index, place_in_ring, size, count] = load<Numbers>(*bytes);
  return ComponentDescriptor{index, size, count,
                             item.has_component_flags ? load<std::uint32_t>(bytes->substr(sizeof(Numbers))) : 0};
}

}  // namespace

WorkItem parse_work_item(std::string_view bytes) {
  ByteStream stream(open_memory(bytes));
  read_stream_header(stream);
  TypeVersion of_item;
  TypeVersion of_timeslice;
  const std::uint32_t version = read_tag(stream, of_item, "work item", kNewestWorkItem);
  WorkItem item;
  item.buffer_id = stream.get<BufferId>();
  item.buffer_name = read_name(stream);
  const std::uint32_t count = read_timeslice_fields(stream, of_timeslice, item.timeslice);
  // flesnet gave flags to both at once.
  item.has_component_flags = of_timeslice >= 2U;
  item.block_places = read_places(stream);
  item.descriptor_places = read_places(stream);
  if (version >= 1) item.descriptors = read_descriptors(stream);
  const std::size_t described = item.descriptors.empty() ? item.descriptor_places.size() : item.descriptors.size();
  if (item.block_places.size() != count || described != count)
    throw Damage("its lists do not fit its " + std::to_string(count) + " components");
  if (!stream.at_end()) throw Damage("it goes on behind its last field");
  return item;
}

std::string work_item_bytes(const BufferId& id, const std::string& buffer_name, const Timeslice& timeslice,
                            std::uint64_t place) {
  std::string bytes = stream_header();
  put_tag(bytes, kNewestWorkItem);
  put(bytes, id, std::uint64_t{buffer_name.size()});
  bytes += buffer_name;
  RecordEncoder encoder(timeslice.duration == 0);
  encoder.put_timeslice_fields(bytes, timeslice);
  put(bytes, std::uint64_t{timeslice.components.size()});
  for (const Component& component : timeslice.components)
    put(bytes, std::exchange(place, place + block_size(component)));
  constexpr std::uint64_t kNoDescriptorPlaces = 0;
  put(bytes, kNoDescriptorPlaces);
  encoder.put_component_list(bytes, timeslice);
  return bytes;
}

Timeslice timeslice_in(std::string_view buffer, const WorkItem& item) {
  Timeslice timeslice = item.timeslice;
  // Blocks that claim the same bytes again and again must not take memory without end.
  std::uint64_t unclaimed = buffer.size();
  for (std::size_t component = 0; component < item.block_places.size(); ++component) {
    const std::uint64_t place = item.block_places[component];
    const std::optional<ComponentDescriptor> descriptor = descriptor_in(buffer, item, component);
    if (descriptor && descriptor->size <= unclaimed) {
      if (const std::optional<std::string_view> block = part_of(buffer, place, descriptor->size)) {
        unclaimed -= block->size();
        if (auto microslices = split_block({place, block->size(), *block}, descriptor->microslices))
          timeslice.components.push_back({descriptor->flags, std::move(*microslices)});
      }
    }
  }
  timeslice.components_dropped = item.block_places.size() - timeslice.components.size();
  drop_stale_components(timeslice);
  return timeslice;
}

}  // namespace fles::io::flesnet
