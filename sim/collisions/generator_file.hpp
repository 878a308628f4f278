#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "sim/collisions/generated.hpp"

namespace fles::sim {

/// The collisions of an event generator's file, one by one. Faults throw io::FileError.
class GeneratorFile {
 public:
  GeneratorFile() = default;
  virtual ~GeneratorFile() = default;
  GeneratorFile(const GeneratorFile&) = delete;
  GeneratorFile& operator=(const GeneratorFile&) = delete;

  /// Nothing at the end. All particles are known to find_species().
  [[nodiscard]] virtual std::optional<Collision> next() = 0;
};

/// UrQMD's file 14, a particle list or HepMC3 text, told apart by content. It has at least one collision.
[[nodiscard]] std::unique_ptr<GeneratorFile> open_generator_file(const std::filesystem::path& path);
/// The same for a second pass, which a pipe does not allow.
[[nodiscard]] std::unique_ptr<GeneratorFile> reopen_generator_file(const std::filesystem::path& path);

}  // namespace fles::sim
