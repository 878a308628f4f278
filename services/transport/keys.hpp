#pragma once

#include <filesystem>
#include <string>
#include <vector>

// CURVE keys and their files. A key is 40 characters of Z85. Failures throw FileError, which never quotes a secret.
namespace fles::farm {

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

[[nodiscard]] KeyPair new_key_pair();

struct KeyFiles {
  std::filesystem::path secret_file;
  std::filesystem::path public_file;
};

/// Writes NAME.key, which only its owner may read, and NAME.pub. It replaces neither.
KeyFiles write_key_files(const std::filesystem::path& name, const KeyPair& keys);

/// Refuses a file that is open to every user.
[[nodiscard]] KeyPair read_secret_key(const std::filesystem::path& path);
/// At least one.
[[nodiscard]] std::vector<std::string> read_public_keys(const std::filesystem::path& path);

}  // namespace fles::farm
