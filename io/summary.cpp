#include "io/summary.hpp"

#include <nlohmann/json.hpp>

namespace fles::io {

std::string summary_json(const Totals& totals, const RunReport& report) {
  using Json = nlohmann::ordered_json;
  Json summary{{"format_version", kResultFormatVersion},
               {"program_version", FLES_VERSION},
               {"tracking_seconds", report.tracking_seconds},
               {"backend", report.backend},
               {"backend_description", report.backend_description},
               {"threads", report.threads},
               {"finder", report.finder},
               {"finder_description", report.finder_description},
               {"slices", totals.slices},
               {"windows", totals.windows},
               {"windows_flagged", totals.windows_flagged},
               {"hits", totals.hits},
               {"hits_masked", totals.hits_masked},
               {"tracks", totals.tracks}};
  for (const auto& [key, value] : report.more) {
    summary[key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fles::io
