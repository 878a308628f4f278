#include "cli/inspect/formats.hpp"
#include "services/transport/keys.hpp"

namespace fles::inspect {

void describe_key(const File& file, Description& description) {
  const auto first = std::ranges::find_if(file.lines, [](const std::string& line) { return !line.starts_with('#'); });
  if (first == file.lines.end()) return;
  if (first->starts_with("fles-secret-")) {
    description.set_kind("secret key");
    description.add("public key", farm::read_secret_key(file.path).public_key);
  } else if (first->starts_with("fles-public-")) {
    description.set_kind("list of public keys");
    for (const std::string& key : farm::read_public_keys(file.path)) description.add("public key", key);
  }
}

}  // namespace fles::inspect
