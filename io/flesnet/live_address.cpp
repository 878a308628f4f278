#include "io/flesnet/live_address.hpp"

#include <algorithm>

#include "io/files/file_error.hpp"
#include "io/text/numbers.hpp"

namespace fles::io::flesnet {

LiveAddress::LiveAddress(const std::string& text, const std::vector<std::string>& forms)
    : text_(text), endpoint_(text.substr(0, text.find('?'))) {
  for (std::size_t mark = endpoint_.size(); mark < text.size();) {
    const std::size_t end = std::min(text.find('&', mark + 1), text.size());
    const std::string parameter = text.substr(mark + 1, end - mark - 1);
    const std::string start = parameter.substr(0, parameter.find('=') + 1);
    const auto is_its_form = [&](const std::string& form) { return form.starts_with(start); };
    if (start.empty() || (start != "idle=" && std::ranges::none_of(forms, is_its_form))) {
      std::string cause = '"' + parameter + "\" is neither ";
      for (const std::string& form : forms) cause.append(form).append(" nor ");
      throw FileError(text, cause + "idle=SECONDS");
    }
    values_[start.substr(0, start.size() - 1)] = parameter.substr(start.size());
    mark = end;
  }
}

std::optional<std::string> LiveAddress::word(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::int64_t> LiveAddress::number(const std::string& name, std::int64_t least, std::int64_t most) const {
  const std::optional<std::string> text = word(name);
  if (!text) return std::nullopt;
  if (std::int64_t value = 0; parse_number(*text, value) && value >= least && value <= most) return value;
  throw FileError(text_,
                  name + " must be a whole number from " + std::to_string(least) + " to " + std::to_string(most));
}

IdleLimit::IdleLimit(const LiveAddress& address) {
  const std::optional<std::string> text = address.word("idle");
  if (text && (!parse_number(*text, seconds_.emplace()) || !(*seconds_ > 0)))
    throw FileError(address.endpoint(), "idle must be a positive number of seconds");
}

}  // namespace fles::io::flesnet
