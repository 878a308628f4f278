#include "services/config/access_table.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

/// In the order of Link::Protection.
constexpr std::array<std::string_view, 3> kProtections{"loopback", "plain", "curve"};
constexpr std::int64_t kMegabyte = 1'000'000;

fs::path path_of(const io::TomlTable& table, std::string_view key, const std::string& name, const fs::path& file) {
  if (name.empty() || name.find('\0') != std::string::npos) table.fail(key, "expected a path");
  return file.parent_path() / name;
}

Link::Protection read_protection(const io::TomlTable& table, std::string_view key) {
  if (!table.has(key)) return table.has("key") ? Link::Protection::kCurve : Link::Protection::kLoopback;
  std::string value = table.text(key);
  for (char& letter : value) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto* const found = std::ranges::find(kProtections, value);
  if (found == kProtections.end()) table.fail(key, '"' + table.text(key) + "\" is not one of loopback, plain, curve");
  const auto protection = static_cast<Link::Protection>(found - kProtections.begin());
  if (protection == Link::Protection::kCurve && !table.has("key")) {
    table.fail(key, "CURVE needs access.key; fles keygen makes one");
  }
  return protection;
}

Keyring read_keyring(const io::TomlTable& table, const Access& access) {
  const KeyPair own = read_secret_key(access.key);
  const std::vector<std::string> farm =
      access.farm_key.empty() ? std::vector{own.public_key} : read_public_keys(access.farm_key);
  if (farm.size() > 1) table.fail("farm_key", "the file holds more than one key");
  Keyring keys{own, farm.front(), {farm.front()}};
  for (const fs::path& list : access.allowed) {
    for (const std::string& key : read_public_keys(list)) keys.allowed.insert(key);
  }
  return keys;
}

Keyring with_watchers(Keyring keys, const io::TomlTable& table, const Access& access) {
  for (const fs::path& list : access.watchers) {
    for (const std::string& key : read_public_keys(list)) {
      if (!keys.allowed.insert(key).second && !keys.watchers.contains(key))
        table.fail("watchers", "the key " + key + " may also control the farm; give it one role");
      keys.watchers.insert(key);
    }
  }
  return keys;
}

std::vector<fs::path> read_lists(const io::TomlTable& table, std::string_view key, const fs::path& file) {
  std::vector<fs::path> lists;
  if (!table.has(key)) return lists;
  for (const std::string& name : table.at(key).is_array() ? table.texts(key) : std::vector{table.text(key)})
    lists.push_back(path_of(table, key, name, file));
  return lists;
}

}  // namespace

Access read_access(const io::TomlTable& root, const fs::path& file) {
  Access access;
  if (!root.has("access")) return access;
  const io::TomlTable table =
      root.table("access", {"key", "farm_key", "allowed", "watchers", "control", "bulk", "largest_message_mb"});
  for (const std::string_view key : {"farm_key", "allowed", "watchers"}) {
    if (table.has(key) && !table.has("key")) table.fail(key, "it needs access.key; fles keygen makes one");
  }
  if (table.has("farm_key")) access.farm_key = path_of(table, "farm_key", table.text("farm_key"), file);
  access.allowed = read_lists(table, "allowed", file);
  access.watchers = read_lists(table, "watchers", file);
  if (table.has("key")) {
    access.key = path_of(table, "key", table.text("key"), file);
    const Keyring keys = read_keyring(table, access);
    access.bulk.keys = std::make_shared<const Keyring>(keys);
    access.control.keys = std::make_shared<const Keyring>(with_watchers(keys, table, access));
  }
  for (Link* link : {&access.control, &access.bulk}) link->protection = read_protection(table, link->name);
  if (table.has("largest_message_mb")) {
    access.bulk.largest_message_bytes = table.integer("largest_message_mb", 1, kMegabyte) * kMegabyte;
  }
  return access;
}

toml::table table_of(const Access& access) {
  toml::table table{{"largest_message_mb", static_cast<std::int64_t>(access.bulk.largest_message_bytes) / kMegabyte}};
  for (const Link* link : {&access.control, &access.bulk}) {
    table.insert(link->name, kProtections.at(static_cast<std::size_t>(link->protection)));
  }
  if (!access.key.empty()) table.insert("key", fs::absolute(access.key).string());
  if (!access.farm_key.empty()) table.insert("farm_key", fs::absolute(access.farm_key).string());
  for (const auto& [key, lists] : {std::pair{"allowed", &access.allowed}, {"watchers", &access.watchers}}) {
    toml::array names;
    for (const fs::path& list : *lists) names.push_back(fs::absolute(list).string());
    if (!names.empty()) table.insert(key, std::move(names));
  }
  return table;
}

}  // namespace fles::farm
