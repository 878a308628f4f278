#include "sim/collisions/generator_file.hpp"

#include <cctype>

#include "cli/inspect/formats.hpp"
#include "sim/collisions/word_reader.hpp"

namespace fles::inspect {
namespace {

const char* format_of(const sim::WordReader& first) {
  if (first.ended()) return nullptr;
  if (first.starts_with("uqmd")) return "UrQMD file 14";
  if (first.starts_with("hepmc::")) return "HepMC3 file";
  // A table's header may start with "event" too, but has no number next.
  const auto& words = first.words();
  const bool numbered = words.size() > 1 && std::isdigit(static_cast<unsigned char>(words[1].front())) != 0;
  return first.starts_with("event") && numbered ? "particle list" : nullptr;
}

}  // namespace

void describe_generator_file(const File& file, Description& description) {
  const char* format = file.lines.empty() ? nullptr : format_of(sim::WordReader(file.path));
  if (format == nullptr) return;
  description.set_kind(format);
  const auto generator = sim::open_generator_file(file.path);
  std::uint64_t collisions = 0;
  std::uint64_t particles = 0;
  Extent<std::uint64_t> sizes;
  read_whole_part(description, [&] {
    const std::optional<sim::Collision> collision = generator->next();
    if (!collision) return false;
    ++collisions;
    particles += collision->size();
    sizes.take(collision->size());
    return true;
  });
  description.add("collisions", collisions);
  description.add("particles", particles);
  sizes.add_to(description, "in a collision");
}

}  // namespace fles::inspect
