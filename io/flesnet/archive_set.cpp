#include "io/flesnet/archive_set.hpp"

#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/links.hpp"

namespace fles::io::flesnet {

std::vector<std::filesystem::path> names_of_parts(const std::filesystem::path& whole, Split split) {
  if (split.into == Split::Into::kOneArchive) return {whole};
  if (split.parts < 1 || split.parts > kMaxArchiveParts)
    throw FileError(whole, "an archive can be split into 1 to " + std::to_string(kMaxArchiveParts) + " parts");
  std::vector<std::filesystem::path> names(split.parts, whole);
  for (std::uint32_t part = 0; part < split.parts; ++part)
    names[part].replace_filename(whole.stem().string() + '-' + std::to_string(part) + whole.extension().string());
  return names;
}

bool is_name_of_part(const std::string& name, const std::filesystem::path& whole) {
  const std::string start = whole.stem().string() + '-';
  if (!name.starts_with(start)) return false;
  const std::size_t end = name.find_first_not_of("0123456789", start.size());
  return end != std::string::npos && end > start.size() && name.substr(end) == whole.extension().string();
}

ArchiveSet::ArchiveSet(const std::filesystem::path& whole, ArchiveForm form, Split split, const Mapping& mapping)
    : whole_(whole), split_(split) {
  const std::vector<std::filesystem::path> names = names_of_parts(whole, split);
  if (split.into == Split::Into::kLinkGroups) {
    if (split.parts > mapping.equipment.size()) {
      throw FileError(whole, "the setup has " + std::to_string(mapping.equipment.size()) +
                                 " links, which are too few for " + std::to_string(split.parts) + " link groups");
    }
    group_of_link_ = sources_of_links(mapping, split.parts);
  }
  for (const std::filesystem::path& name : names) parts_.emplace_back(name, form);
}

void ArchiveSet::write(Timeslice timeslice) {
  if (split_.into != Split::Into::kLinkGroups) return parts_[timeslice.index % parts_.size()].write(timeslice);
  std::vector<std::vector<Component>> groups(parts_.size());
  for (Component& component : timeslice.components) {
    const std::uint32_t group = group_of_link_[component.microslices.front().descriptor.eq_id];
    groups[group].push_back(std::move(component));
  }
  for (std::size_t group = 0; group < groups.size(); ++group) {
    timeslice.components = std::move(groups[group]);
    parts_[group].write(timeslice);
  }
}

void ArchiveSet::sync() {
  for (ArchiveWriter& part : parts_) part.sync();
}

void ArchiveSet::publish() {
  for (ArchiveWriter& part : parts_) part.publish();
}

}  // namespace fles::io::flesnet
