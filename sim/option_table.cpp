#include "sim/option_table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "io/text/numbers.hpp"

namespace fles::sim {
namespace {

using Options = SimulationOptions;

constexpr std::string_view kCollisions = "Collisions";
constexpr std::string_view kResponse = "Detector response";

template <class Number>
void parse(std::string_view name, const std::string& text, Number& number) {
  if (io::parse_number(text, number)) return;
  const char* const kind = std::is_unsigned_v<Number>   ? "a whole number from 0 up"
                           : std::is_integral_v<Number> ? "a whole number"
                                                        : "a number";
  throw std::invalid_argument("--" + std::string(name) + ": '" + text + "' is not " + kind);
}

template <class Number>
void parse(std::string_view name, const std::string& text, std::optional<Number>& number) {
  parse(name, text, number.emplace());
}

template <class Number>
std::string text_of(Number number) {
  std::array<char, io::kMaxNumberLength> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

template <class Number>
std::string text_of(std::optional<Number> number) {
  return number ? text_of(*number) : "";
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items(1);
  for (const char c : list) c == ',' ? void(items.emplace_back()) : items.back().push_back(c);
  return items;
}

std::string joined(const std::vector<std::string>& items, const char* separator) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : separator) + item;
  return text;
}

/// `member` finds it in constant and in changeable options.
template <class Member>
NamedOption number(std::string_view name, std::string_view value, std::string_view group, std::string meaning,
                   Member member) {
  return {name,
          value,
          group,
          std::move(meaning),
          [=](Options& options, const std::string& text) { parse(name, text, member(options)); },
          [=](const Options& options) { return text_of(member(options)); }};
}

NamedOption response(std::string_view name, std::string_view value, std::string meaning,
                     double ResponseOptions::*member) {
  return number(
      name, value, kResponse, std::move(meaning), [=](auto& o) -> auto& { return o.response.*member; });
}

std::vector<std::pair<std::string, bool*>> switches(Options& options) {
  Processes& processes = options.processes;
  ResponseOptions& response = options.response;
  return {{"scattering", &processes.scattering},
          {"energy-loss", &processes.energy_loss},
          {"decays", &processes.decays},
          {"conversions", &processes.conversions},
          {"interactions", &processes.interactions},
          {"charge-sharing", &response.charge_sharing},
          {"fluctuations", &response.fluctuations},
          {"thresholds", &response.thresholds},
          {"time-smearing", &response.time_smearing}};
}

std::vector<std::string> switches_that_are(bool on, Options options) {
  std::vector<std::string> names;
  for (const auto& [name, state] : switches(options)) {
    if (*state == on) names.push_back(name);
  }
  return names;
}

NamedOption without() {
  const std::string known = joined(switches_that_are(true, {}), ", ");
  return {"without",
          "PART,...",
          kResponse,
          "Switch off: " + known,
          [known](Options& options, const std::string& list) {
            const auto all = switches(options);
            for (const std::string& item : items_of(list)) {
              const auto found = std::ranges::find(all, item, &std::pair<std::string, bool*>::first);
              if (found == all.end())
                throw std::invalid_argument(("--without: '" + item).append("' is none of ").append(known));
              *found->second = false;
            }
          },
          [](const Options& options) { return joined(switches_that_are(false, options), ","); }};
}

NamedOption embed() {
  return {"embed",
          "CHANNEL[:RATE],...",
          kCollisions,
          "Add so many decays to each collision (1): any channel of the menu, such as k0s, anti-lambda or jpsi-mumu",
          [](Options& options, const std::string& list) {
            for (const std::string& item : items_of(list)) options.collisions.embed.push_back(parse_embedding(item));
          },
          [](const Options& options) {
            std::vector<std::string> items;
            for (const Embedding& one : options.collisions.embed)
              items.push_back(one.channel + ":" + text_of(one.rate));
            return joined(items, ",");
          }};
}

NamedOption spill() {
  return {"spill",
          "ON_NS:OFF_NS",
          kCollisions,
          "The beam is on and off in turns; unset: always on",
          [](Options& options, const std::string& text) {
            const std::size_t colon = text.find(':');
            if (colon == std::string::npos) throw std::invalid_argument("--spill: '" + text + "' is not like 1e6:5e5");
            parse("spill", text.substr(0, colon), options.beam.spill_ns);
            parse("spill", text.substr(colon + 1), options.beam.pause_ns);
          },
          [](const Options& options) {
            const BeamOptions& beam = options.beam;
            return beam.spill_ns == 0 ? "" : text_of(beam.spill_ns) + ":" + text_of(beam.pause_ns);
          }};
}

NamedOption uncalibrated() {
  return {"uncalibrated",
          "",
          kResponse,
          "Keep the drawn constants and channel masks from the reconstruction",
          [](Options& options, const std::string& text) {
            if (text != "true" && text != "false") throw std::invalid_argument("--uncalibrated: it is true or false");
            options.response.calibrated = text == "false";
          },
          [](const Options& options) { return std::string(options.response.calibrated ? "false" : "true"); }};
}

}  // namespace

const std::vector<NamedOption>& named_options() {
  using R = ResponseOptions;
  static const std::vector<NamedOption> kAll{
      number(
          "events", "N", kCollisions, "How many; unset: all of a file", [](auto& o) -> auto& { return o.events; }),
      number(
          "seed", "N", kCollisions, "The same seed gives the same bytes", [](auto& o) -> auto& { return o.seed; }),
      {"collisions", "SOURCE", kCollisions,
       "mbias or central Au+Au, or a file: UrQMD's .f14, a particle list or HepMC3",
       [](Options& options, const std::string& text) { options.collisions.source = text; },
       [](const Options& options) { return options.collisions.source; }},
      number(
          "beam-energy", "GEV", kCollisions, "Kinetic, per nucleon; for Au+Au and embedded decays",
          [](auto& o) -> auto& { return o.collisions.beam_energy; }),
      embed(),
      number(
          "rate", "HZ", kCollisions, "Collisions a second, at random times; unset: one in every 20 us",
          [](auto& o) -> auto& { return o.beam.rate_hz; }),
      spill(),
      number(
          "start-ns", "NS", kCollisions, "The time at which the stream starts",
          [](auto& o) -> auto& { return o.beam.start_ns; }),
      without(),
      response("charge-noise", "ELECTRONS", "On the signal of a strip", &R::charge_noise),
      response("noise-hz", "HZ", "Digis of no particle, for each strip", &R::noise_hz),
      response("pixel-noise-hz", "HZ", "The same for each pixel", &R::pixel_noise_hz),
      response("dead-time-ns", "NS", "Of a strip, after each digi", &R::dead_time_ns),
      response("dead-channels", "SHARE", "Strips that never fire", &R::dead_channels),
      response("hot-channels", "SHARE", "Strips that fire by themselves", &R::hot_channels),
      response("hot-hz", "HZ", "The rate of each of those", &R::hot_hz),
      response("misalignment", "CM", "The standard deviation of the modules' shifts along each axis", &R::misalignment),
      response("rotation", "RAD", "That of their rotations about z", &R::rotation),
      response("clock-offsets-ns", "NS", "That of their clocks", &R::clock_offsets_ns),
      response("walk-ns", "NS", "With --uncalibrated, a digi comes late by this over its charge in counts",
               &R::walk_ns),
      uncalibrated()};
  return kAll;
}

}  // namespace fles::sim
