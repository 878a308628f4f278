#include "services/store/manifest.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/text/line_reader.hpp"

namespace fles::farm {
namespace {

constexpr const char* kManifestFormat = "fles store manifest";
/// That is a million files.
constexpr std::size_t kMostManifestBytes = std::size_t{256} << 20;

template <class Number>
Number hex_number_of(const nlohmann::json& object, const char* key) {
  const std::string text = object.at(key);
  Number number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
  if (error != std::errc() || rest != text.data() + text.size())
    throw std::invalid_argument(fmt::format("its {} is not a number of {} hexadecimal digits", key, 2 * sizeof number));
  return number;
}

Manifest::File listed_file_of(const nlohmann::json& entry) {
  const std::string name = entry.at("name");
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos)
    throw std::invalid_argument("it lists a name that no store's file has");
  if (!entry.at("bytes").is_number_unsigned()) throw std::invalid_argument("a size is not a whole number");
  return {name,
          {entry.at("bytes"), hex_number_of<std::uint32_t>(entry, "adler32"),
           hex_number_of<std::uint32_t>(entry, "crc32")}};
}

}  // namespace

void write_manifest(const Series& series, const proto::Opening& opening, const std::vector<proto::ClosedFile>& files) {
  nlohmann::ordered_json manifest{{"format", kManifestFormat},
                                  {"format_version", kManifestVersion},
                                  {"run", fmt::format("{:016x}", opening.run())}};
  if (opening.has_number()) manifest["run_number"] = opening.number();
  nlohmann::ordered_json& list = manifest["files"];
  for (const proto::ClosedFile& file : files) {
    const std::string name = series.file(static_cast<std::uint32_t>(list.size())).filename();
    nlohmann::ordered_json& entry = list.emplace_back();
    entry = {{"name", name},
             {"bytes", file.bytes()},
             {"adler32", fmt::format("{:08x}", file.adler32())},
             {"crc32", fmt::format("{:08x}", file.crc32())},
             {"slices", file.slices()}};
    if (file.slices() == 0) continue;
    entry.update({{"first_slice", file.first_slice()},
                  {"last_slice", file.last_slice()},
                  {"begin_ns", file.time().begin_ns()},
                  {"end_ns", file.time().end_ns()}});
  }
  io::OutputFile file(series.manifest());
  file.write(manifest.dump(2) + "\n");
  file.sync();
  file.publish();
  io::sync_folder(series.folder);
}

Manifest read_manifest(const std::filesystem::path& path) {
  std::string text;
  for (io::LineReader lines(path); const auto line = lines.next();) {
    text.append(*line).append("\n");
    if (text.size() > kMostManifestBytes) throw io::FileError(path, "a manifest may have at most 256 MiB");
  }
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (json.at("format") != kManifestFormat) throw std::invalid_argument("it has another format");
    if (const int version = json.at("format_version"); version != kManifestVersion) {
      throw io::FileError(path, fmt::format("the manifest has version {}, and this program knows up to version {}",
                                            version, kManifestVersion));
    }
    Manifest manifest{hex_number_of<std::uint64_t>(json, "run"), {}};
    if (!json.at("files").is_array()) throw std::invalid_argument("its files are no list");
    for (const nlohmann::json& entry : json.at("files")) manifest.files.push_back(listed_file_of(entry));
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    throw io::FileError(path, std::string("this is not a store's manifest: ") + error.what());
  } catch (const std::invalid_argument& error) {
    throw io::FileError(path, std::string("this is not a store's manifest: ") + error.what());
  }
}

std::uint32_t count_listed_files(const Series& series, std::uint64_t run) {
  try {
    const Manifest manifest = read_manifest(series.manifest());
    return manifest.run == run ? static_cast<std::uint32_t>(manifest.files.size()) : 0;
  } catch (const io::FileError&) {
    return 0;
  }
}

}  // namespace fles::farm
