#include "services/transport/keys.hpp"

#include <fcntl.h>
#include <zmq.h>

#include <array>
#include <cstdint>
#include <sstream>
#include <string_view>

#include "io/files/file_error.hpp"
#include "io/text/line_reader.hpp"
#include "services/runtime/descriptor.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

// A line is one of these words, a key, and perhaps a remark. The number is the format's version.
constexpr std::string_view kSecret = "fles-secret-1";
constexpr std::string_view kPublic = "fles-public-1";

constexpr std::size_t kKeyLength = 40;
using KeyText = std::array<char, kKeyLength + 1>;

bool is_key(const std::string& text) {
  constexpr std::string_view kAlphabet =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == kKeyLength && text.find_first_not_of(kAlphabet) == std::string::npos &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

std::string fault_of(const std::string& word, std::string_view kind) {
  if (word == kind) return "the key is damaged: expected 40 characters of Z85";
  if (word == kSecret) return "this is a secret key; name its .pub file here";
  if (word == kPublic) return "this is a public key; name its .key file here";
  return "expected a line that starts with " + std::string(kind) + ", as fles keygen writes it";
}

std::vector<std::string> read_keys(const fs::path& path, std::string_view kind) {
  std::vector<std::string> keys;
  io::LineReader reader(path);
  for (std::uint64_t number = 1; const auto line = reader.next(); ++number) {
    std::string word;
    std::string key;
    std::istringstream(std::string(*line)) >> word >> key;
    if (word.empty() || word.starts_with('#')) continue;
    if (word != kind || !is_key(key)) throw io::FileError(path, number, fault_of(word, kind));
    keys.push_back(key);
  }
  if (keys.empty()) throw io::FileError(path, "the file holds no key");
  return keys;
}

void write_key(const fs::path& path, mode_t mode, std::string_view kind, const std::string& key) {
  const int number = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (number < 0 && errno == EEXIST) throw io::FileError(path, "the file exists; a key is never replaced");
  if (number < 0) throw io::FileError::from_errno(path, "create");
  try {
    const Descriptor file(number, {});
    const std::string line = std::string(kind) + ' ' + key + '\n';
    file.write(line.data(), line.size(), {});
    checked(::fsync(file.number()), {});
  } catch (const std::system_error& error) {
    ::unlink(path.c_str());
    throw io::FileError::from_errno(path, "write", error.code().value());
  }
}

}  // namespace

KeyPair new_key_pair() {
  KeyText public_key{};
  KeyText secret_key{};
  checked(zmq_curve_keypair(public_key.data(), secret_key.data()), "ZeroMQ cannot make a CURVE key");
  return {public_key.data(), secret_key.data()};
}

KeyFiles write_key_files(const fs::path& name, const KeyPair& keys) {
  KeyFiles files{name.string() + ".key", name.string() + ".pub"};
  write_key(files.secret_file, 0600, kSecret, keys.secret_key);
  try {
    write_key(files.public_file, 0644, kPublic, keys.public_key);
  } catch (const io::FileError&) {
    ::unlink(files.secret_file.c_str());
    throw;
  }
  return files;
}

KeyPair read_secret_key(const fs::path& path) {
  const std::vector<std::string> keys = read_keys(path, kSecret);
  if (keys.size() > 1) throw io::FileError(path, "the file holds more than one secret key");
  if ((fs::status(path).permissions() & (fs::perms::others_read | fs::perms::others_write)) != fs::perms::none) {
    throw io::FileError(path, "this secret key is open to every user; close it with chmod 600");
  }
  KeyText public_key{};
  checked(zmq_curve_public(public_key.data(), keys.front().c_str()), "ZeroMQ cannot use a CURVE key");
  return {public_key.data(), keys.front()};
}

std::vector<std::string> read_public_keys(const fs::path& path) { return read_keys(path, kPublic); }

}  // namespace fles::farm
