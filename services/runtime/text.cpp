#include "services/runtime/text.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace fles::farm {

std::string printable(std::string_view words) {
  using Json = nlohmann::json;
  const std::string valid = Json::parse(Json(words).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::string text;
  for (std::size_t at = 0; at < valid.size(); ++at) {
    // The second set of control characters, U+0080 to U+009F, has two bytes.
    const bool is_c1 = valid[at] == '\xC2' && static_cast<unsigned char>(valid[at + 1]) < 0xA0;
    const auto byte = static_cast<unsigned char>(valid[is_c1 ? ++at : at]);
    text += is_c1 || byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string{valid[at]};
  }
  return text;
}

}  // namespace fles::farm
