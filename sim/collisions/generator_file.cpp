#include "sim/collisions/generator_file.hpp"

#include <limits>

#include "io/files/file_error.hpp"
#include "sim/collisions/formats.hpp"

namespace fles::sim {
namespace {

class TextFile final : public GeneratorFile {
 public:
  explicit TextFile(const std::filesystem::path& path) : reader_(path) {
    if (reader_.starts_with("uqmd")) {
      read_ = read_urqmd;
    } else if (reader_.starts_with("hepmc::")) {
      read_ = read_hepmc;
      skip_hepmc_header(reader_);
    } else if (!reader_.ended() && !reader_.starts_with("event")) {
      reader_.fail("a generator's file starts with 'UQMD' (UrQMD's file 14), 'HepMC::' or 'event' (a particle list)");
    }
    if (reader_.ended()) throw io::FileError(path, "it holds no collision");
  }

  std::optional<Collision> next() override {
    if (reader_.ended()) return std::nullopt;
    return read_(reader_);
  }

 private:
  WordReader reader_;
  Collision (*read_)(WordReader&) = read_particle_list;
};

}  // namespace

Collision read_particle_list(WordReader& reader) {
  constexpr std::int64_t kLargestCode = std::numeric_limits<int>::max();
  const std::uint64_t header = reader.line();
  const std::size_t announced = reader.integer(2, "the number of particles", 0, WordReader::kMostParticles);
  Collision collision;
  for (reader.advance(); !reader.ended() && !reader.starts_with("event"); reader.advance()) {
    if (collision.size() == announced)
      reader.fail("the event announced only " + std::to_string(announced) + " particles");
    collision.push_back({reader.integer(0, "pdg", -kLargestCode, kLargestCode),
                         {reader.number(1, "px"), reader.number(2, "py"), reader.number(3, "pz")}});
    if (reader.words().size() > 4) reader.fail("a particle's line has only 'pdg px py pz'");
    reader.check(collision.back(), reader.line());
  }
  if (collision.size() < announced) {
    reader.fail(header, "the event announces " + std::to_string(announced) + " particles but has " +
                            std::to_string(collision.size()) + "; is the file cut off?");
  }
  return collision;
}

std::unique_ptr<GeneratorFile> open_generator_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw io::FileError(path, "there is no such file, and the built-in collisions are 'mbias' and 'central'");
  }
  return std::make_unique<TextFile>(path);
}

std::unique_ptr<GeneratorFile> reopen_generator_file(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) {
    throw io::FileError(path, "it has fewer collisions than --events, and a pipe cannot be read again");
  }
  return open_generator_file(path);
}

}  // namespace fles::sim
